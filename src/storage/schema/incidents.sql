CREATE TABLE incidents (
  number INTEGER PRIMARY KEY,
  id TEXT UNIQUE,
  declared TEXT,  -- JSON: the fields as first sent, by which a repeat is told
  fields TEXT,    -- JSON: as they are now
  declared_at BIGINT, declared_by TEXT, changed_at BIGINT,
  last_account BIGINT  -- accounts with a higher id were made after the declaration
);

CREATE TABLE incident_updates (
  number INTEGER PRIMARY KEY,
  incident BIGINT, posted_at BIGINT, status TEXT, message TEXT
);
CREATE INDEX incident_updates_by_incident ON incident_updates (incident, number);

-- How far each incident's compensation has come. Written in the same commit as its receipts.
CREATE TABLE incident_jobs (
  incident BIGINT PRIMARY KEY,
  state INTEGER, done BIGINT, total BIGINT, compensated BIGINT, error TEXT,
  started_at BIGINT, updated_at BIGINT, started_by TEXT, started_by_key TEXT,
  given TEXT  -- JSON: a sum for each unit
) WITHOUT ROWID;

-- One for each owner that a compensation has reached, whether or not it gave anything.
CREATE TABLE receipts (
  incident BIGINT, owner BIGINT, applied_at BIGINT, strategy INTEGER,
  nothing_because INTEGER,  -- 0 if it gave something
  items TEXT,               -- JSON
  covers TEXT,              -- JSON: the charges that it gave back
  covers_until BIGINT,      -- all of which were admitted before this
  PRIMARY KEY (incident, owner)
) WITHOUT ROWID;
CREATE INDEX receipts_by_owner ON receipts (owner);

-- The compensation entries by owner, kept as long as rollups, so that history can show use as it was.
CREATE TABLE reversals (
  owner BIGINT, sequence BIGINT, bucket BIGINT, model TEXT,
  requests BIGINT, input BIGINT, cached BIGINT, output BIGINT, reasoning BIGINT, cost BIGINT,
  PRIMARY KEY (owner, sequence)
) WITHOUT ROWID;
