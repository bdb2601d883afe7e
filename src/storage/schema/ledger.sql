-- Times are microseconds since 1970 and money is nanodollars.

-- Append-only, in commit order. A second index would cost several times the row itself, so
-- searches go through the sequence ranges in rollups.
CREATE TABLE entries (
  sequence INTEGER PRIMARY KEY,
  admitted_at BIGINT, id_random BIGINT, duration BIGINT,
  key_id BIGINT, user_id BIGINT, team_id BIGINT, customer_id BIGINT,
  customer TEXT, plan TEXT, session TEXT, agent TEXT,
  model TEXT, deployment TEXT, provider_id TEXT,
  protocol INTEGER, outcome INTEGER, estimated INTEGER, requests BIGINT,
  input BIGINT, cached BIGINT, cache_write BIGINT, audio_input BIGINT,
  output BIGINT, reasoning BIGINT, audio_output BIGINT, cache_write_hour BIGINT, searches BIGINT,
  price TEXT, cost BIGINT, operator_cost BIGINT,
  -- Pairs with spaces between.
  grants TEXT,     -- grant:amount
  discounts TEXT,  -- owner:cached tokens that its limits leave out
  tallies TEXT,    -- owner:the session's id in rollups
  amends BIGINT, reason TEXT, shape BLOB
);

-- Sums of entries for each owner, grant and session with a quota, 15 minutes wide. Retention never
-- touches them.
CREATE TABLE rollups (
  owner BIGINT, bucket BIGINT, model TEXT,
  requests BIGINT, input BIGINT, cached BIGINT, output BIGINT, reasoning BIGINT, cost BIGINT,
  paid BIGINT, discount BIGINT, last_admission BIGINT, first_sequence BIGINT, last_sequence BIGINT,
  PRIMARY KEY (owner, bucket, model)
) WITHOUT ROWID;

-- Rollups hold every entry up to done_through and, for owners below next_owner, every entry up to
-- writing_through.
CREATE TABLE rollup_watermark (done_through BIGINT, writing_through BIGINT, next_owner BIGINT);
INSERT INTO rollup_watermark VALUES (0, 0, 0);
