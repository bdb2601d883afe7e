CREATE TABLE refusals (
  key_id BIGINT, minute BIGINT, model TEXT, cause TEXT, count BIGINT, customer_id BIGINT,
  PRIMARY KEY (key_id, minute, model, cause, customer_id)
) WITHOUT ROWID;
CREATE INDEX refusals_by_age ON refusals (minute);
