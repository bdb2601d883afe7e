CREATE TABLE alerts (
  sequence INTEGER PRIMARY KEY,
  id TEXT UNIQUE,  -- derived from the quota, its window and the kind, so each fires once
  body TEXT        -- JSON
);

-- Alerts not yet delivered. A webhook is named by its URL's hash, since the URL may be a secret.
CREATE TABLE outbox (
  webhook TEXT, alert BIGINT, attempts BIGINT, due_at BIGINT,
  PRIMARY KEY (webhook, alert)
) WITHOUT ROWID;
