-- Use by cause, 15 minutes wide, up to the entry `through`. A subject is an owner's id, 0 for the
-- gateway, or a negative hash of a plan's name.
CREATE TABLE breakdowns (
  subject BIGINT, bucket BIGINT, through BIGINT, sums BLOB,
  PRIMARY KEY (subject, bucket)
) WITHOUT ROWID;

-- Breakdowns hold every entry up to done_through, and some hold those up to writing_through.
-- hash_key keys the fingerprints, and is made at the first start. While it is 0, PostgreSQL's nodes
-- use the database's random id.
CREATE TABLE breakdown_state (done_through BIGINT, writing_through BIGINT, hash_key BIGINT);
INSERT INTO breakdown_state VALUES (0, 0, 0);
