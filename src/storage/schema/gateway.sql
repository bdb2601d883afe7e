-- Responses to calls with an Idempotency-Key, sealed under a secret derived from the caller's key.
CREATE TABLE replays (name BLOB PRIMARY KEY, stored_at BIGINT, sealed BLOB);
CREATE INDEX replays_by_age ON replays (stored_at);
