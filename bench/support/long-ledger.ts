// A ledger of millions of entries, made in SQL since settling them would take minutes.
import type { Gateway } from "./gateway.ts";
import { BATCH } from "./settling.ts";

const DAY_MICROS = 86_400e6;
const BUCKET_MICROS = 900e6;

interface Copying {
  /** How many entries the ledger has. */
  originals?: number;
  /** How many copies of one follow each other. */
  inARow?: number;
}

function fillScript(rows: number, { originals = BATCH, inARow = 1 }: Copying): string {
  const start = Date.now() * 1000 - 30 * DAY_MICROS;
  const step = Math.floor((30 * DAY_MICROS) / rows);
  // Copies in a row share a time, so they can be summed without being read.
  const timeOf = (run: string) => `(${start} + ${run} * ${inARow * step})`;
  const bucket = `${timeOf("value")} / ${BUCKET_MICROS} * ${BUCKET_MICROS}`;
  const lastRun = Math.floor(rows / inARow);
  const rollUp = (owner: string) => `
    INSERT INTO rollups SELECT ${owner}, bucket, model, requests, input, 0, output, 0, cost, 0, 0,
      last_admission, first_sequence, last_sequence
    FROM sums WHERE ${owner} >= 0 ON CONFLICT DO UPDATE SET
      requests = requests + excluded.requests, input = input + excluded.input,
      output = output + excluded.output, cost = cost + excluded.cost,
      last_admission = max(last_admission, excluded.last_admission),
      first_sequence = min(first_sequence, excluded.first_sequence),
      last_sequence = max(last_sequence, excluded.last_sequence);`;
  return `
    PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -500000;
    BEGIN;
    CREATE TEMP TABLE originals AS SELECT * FROM entries ORDER BY sequence;
    DELETE FROM entries; DELETE FROM rollups; DELETE FROM metered_calls;
    INSERT INTO entries
      SELECT value, ${timeOf(`(value / ${inARow})`)}, random(), duration, key_id, user_id, team_id,
        customer_id, customer, plan, session, agent, model, deployment, provider_id, protocol,
        outcome, estimated, requests, input, cached, cache_write, audio_input, output, reasoning,
        audio_output, cache_write_hour, searches, price, cost, operator_cost, grants, discounts,
        tallies, amends, reason, shape
      FROM generate_series(1, ${rows}) CROSS JOIN originals ON originals.rowid = value / ${inARow} % ${originals} + 1;
    CREATE TEMP TABLE sums AS
      SELECT key_id, user_id, team_id, model, bucket, copies * requests AS requests,
        copies * input AS input, copies * output AS output, copies * cost AS cost,
        ${timeOf("last_run")} AS last_admission, first_sequence, last_sequence
      FROM (
        SELECT original, bucket, sum(last - first + 1) AS copies, max(run) AS last_run,
          min(first) AS first_sequence, max(last) AS last_sequence
        FROM (
          SELECT value AS run, value % ${originals} + 1 AS original, ${bucket} AS bucket,
            max(1, value * ${inARow}) AS first, min(${rows}, (value + 1) * ${inARow} - 1) AS last
          FROM generate_series(${inARow > 1 ? 0 : 1}, ${lastRun}))
        GROUP BY original, bucket)
      CROSS JOIN originals ON originals.rowid = original;
    ${["0", "team_id", "user_id", "key_id"].map(rollUp).join("")}
    UPDATE rollup_watermark SET done_through = ${rows}, writing_through = ${rows}, next_owner = 0;
    DELETE FROM breakdowns;
    UPDATE breakdown_state SET done_through = ${rows}, writing_through = ${rows};
    UPDATE rate_checkpoint SET sequence = ${rows};
    COMMIT;`;
}

/**
 * Stops a gateway whose ledger has one BATCH of entries, and turns those into `rows` copies, spread
 * evenly over the last 30 days. They are marked as classified, so that doing so disturbs nothing.
 */
export async function fillLedger(
  weir: Gateway,
  rows: number,
  copying: Copying = {},
): Promise<void> {
  await weir.program.stop("SIGTERM");
  await weir.sql(fillScript(rows, copying));
}
