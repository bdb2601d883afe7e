-- What PostgreSQL holds besides the tables of schema/.
CREATE TABLE format (version BIGINT, id BIGINT);

-- Times are the server's, so the nodes' clocks do not matter.
CREATE TABLE nodes (
  id BIGINT PRIMARY KEY, shares_counters BIGINT, joined_at TIMESTAMPTZ, seen_at TIMESTAMPTZ
);

-- Each node's latest batches, so that it can tell whether a commit whose reply was lost took place.
CREATE TABLE commits (node BIGINT, batch BIGINT, PRIMARY KEY (node, batch));

-- How much of each node's spool is in the ledger.
CREATE TABLE spools (id BIGINT PRIMARY KEY, delivered_through BIGINT);

-- Reservations of the metering API. Each hold is in the memory of its node, which gives it back
-- once expires_at has passed. Any node ends one by setting that to 0.
CREATE TABLE metered_holds (
  key_id BIGINT, request_id TEXT COLLATE "C", node BIGINT,
  model TEXT, session TEXT, customer TEXT, customer_id BIGINT,
  input BIGINT, cap BIGINT, granted_cap BIGINT, admitted_at BIGINT, expires_at BIGINT,
  PRIMARY KEY (key_id, request_id, node)
);
CREATE INDEX metered_holds_by_end ON metered_holds (node, expires_at);

-- Takes the write lock and says where the books stand. A function keeps its plans without a
-- prepared statement, which a pooler would lose.
CREATE FUNCTION begin_batch(
  write_lock BIGINT,
  OUT last_sequence BIGINT, OUT done BIGINT, OUT writing BIGINT, OUT next BIGINT,
  OUT account_revision BIGINT
) LANGUAGE plpgsql AS $$
BEGIN
  -- A node that freezes must not keep the lock. Plans made for a new table must still suit it when
  -- it has grown.
  PERFORM set_config('search_path', 'weir', true),
          set_config('idle_in_transaction_session_timeout', '3s', true),
          set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),
          pg_advisory_xact_lock(write_lock);
  SELECT greatest(done_through, (SELECT max(sequence) FROM entries)),
         done_through, writing_through, next_owner, (SELECT max(revision) FROM accounts)
    INTO last_sequence, done, writing, next, account_revision FROM rollup_watermark;
END $$;
