-- Finds a call's corrections and its refund. Calls themselves are not in it, so it costs them nothing.
CREATE INDEX entries_by_amended ON entries (amends) WHERE amends > 0;

CREATE TABLE reconciliations (
  number INTEGER PRIMARY KEY,
  id TEXT UNIQUE,
  started_at BIGINT, scheduled INTEGER,
  heard_at BIGINT,  -- when its node last wrote of it
  summary TEXT,     -- JSON: the report without its findings
  findings TEXT     -- JSON
);

-- What calls were found to be charged too much, until that is booked.
CREATE TABLE overcharges (
  sequence BIGINT PRIMARY KEY, admitted_at BIGINT,
  key_id BIGINT, user_id BIGINT, team_id BIGINT, customer_id BIGINT,
  plan TEXT, session TEXT, model TEXT, kind TEXT,
  input BIGINT, output BIGINT, cost BIGINT
) WITHOUT ROWID;
CREATE INDEX overcharges_by_time ON overcharges (admitted_at);
