-- The rates' levels just after one entry. Later entries are replayed on top at start-up.
CREATE TABLE rate_checkpoint (sequence BIGINT, taken_at BIGINT, cells BLOB);
INSERT INTO rate_checkpoint VALUES (0, 0, '');

-- What became of each call reported through the metering API.
CREATE TABLE metered_calls (
  key_id BIGINT, request_id TEXT,
  sequence BIGINT,  -- its charge, or 0 if it was released first
  released INTEGER, noted_at BIGINT,
  PRIMARY KEY (key_id, request_id)
) WITHOUT ROWID;
