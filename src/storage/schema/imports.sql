-- What `weir import` last took from its source, so that a repeat applies only what has changed.
CREATE TABLE imported_accounts (
  kind INTEGER, name TEXT,  -- as the source knows it
  source TEXT, account_id BIGINT,
  fields TEXT,              -- JSON. Empty once the source no longer has it
  spent_since BIGINT, spend BIGINT,  -- what is booked for the period that began then
  PRIMARY KEY (kind, name)
) WITHOUT ROWID;
