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
  const owners = ["key_id", "user_id", "team_id", "0"];
  const rollUp = (owner: string) => `
    INSERT INTO rollups SELECT ${owner} AS owner, bucket, model, sum(requests), sum(input), 0,
      sum(output), 0, sum(cost), 0, 0,
      max(last_admission), min(first_sequence), max(last_sequence)
    FROM sums GROUP BY owner, bucket, model;`;
  return `
    PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY;
    BEGIN;
    CREATE TEMP TABLE originals AS SELECT * FROM entries ORDER BY sequence;
    DELETE FROM entries; DELETE FROM rollups; DELETE FROM metered_calls;
    INSERT INTO entries
      SELECT value, ${start} + value * ${step}, random(), duration, key_id, user_id, team_id,
        customer_id, customer, plan, session, agent, model, deployment, provider_id, protocol,
        outcome, estimated, requests, input, cached, cache_write, audio_input, output, reasoning,
        audio_output, cache_write_hour, searches, price, cost, operator_cost, grants, discounts,
        tallies, amends, reason, shape
      FROM generate_series(1, ${rows}) CROSS JOIN originals ON originals.rowid = value / ${inARow} % ${originals} + 1;
    CREATE TEMP TABLE sums AS
      SELECT key_id, user_id, team_id, model,
        admitted_at / ${BUCKET_MICROS} * ${BUCKET_MICROS} AS bucket, sum(requests) AS requests,
        sum(input) AS input, sum(output) AS output, sum(cost) AS cost,
        max(admitted_at) AS last_admission,
        min(sequence) AS first_sequence, max(sequence) AS last_sequence
      FROM entries GROUP BY bucket, key_id, model;
    ${owners.map(rollUp).join("")}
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
