-- Responses to calls with an Idempotency-Key, sealed under a secret derived from the caller's key.
CREATE TABLE replays (name BLOB PRIMARY KEY, stored_at BIGINT, sealed BLOB);
CREATE INDEX replays_by_age ON replays (stored_at);

-- Which key each response stored at a provider belongs to. The provider cannot tell keys apart.
CREATE TABLE stored_responses (
  key_id BIGINT, id TEXT, model TEXT, deployment TEXT,
  history_tokens BIGINT,  -- what a call that continues from it pays for again
  stored_at BIGINT,
  uncharged TEXT,         -- JSON: a background call's entry so far. NULL once it is charged
  PRIMARY KEY (key_id, id)
) WITHOUT ROWID;
CREATE INDEX stored_responses_by_age ON stored_responses (stored_at);
CREATE INDEX stored_responses_uncharged ON stored_responses (key_id) WHERE uncharged IS NOT NULL;
