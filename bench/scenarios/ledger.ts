// Start-up and usage queries on a ledger of ten million entries.
import { parallel, serial } from "../../tests/e2e/support/wait.ts";
import { BASE_LIMITS, BUDGET, makeOwners, roomy } from "../support/accounts.ts";
import type { Scenario } from "../support/bench.ts";
import { type Figure, millisecondsOf, shown, summary } from "../support/figures.ts";
import { Gateway } from "../support/gateway.ts";
import { BATCH, settleBatches, TOKENS_A_SETTLE } from "../support/settling.ts";

const KEYS = 100;
const QUOTAS = [roomy("tokens", "day"), BUDGET, roomy("tokens", "total")];
const DAY_MICROS = 86_400e6;
const BUCKET_MICROS = 900e6;
const QUERY = { unit: "ms", atMost: 20 };
const START = { unit: "ms", atMost: 2000 };

/** Turns a ledger of one batch into `rows` copies of its entries, over the last 30 days. */
function fillScript(rows: number): string {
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
      FROM generate_series(1, ${rows}) CROSS JOIN originals ON originals.rowid = value % ${BATCH} + 1;
    CREATE TEMP TABLE sums AS
      SELECT key_id, user_id, team_id, model,
        admitted_at / ${BUCKET_MICROS} * ${BUCKET_MICROS} AS bucket, sum(requests) AS requests,
        sum(input) AS input, sum(output) AS output, sum(cost) AS cost,
        max(admitted_at) AS last_admission,
        min(sequence) AS first_sequence, max(sequence) AS last_sequence
      FROM entries GROUP BY bucket, key_id, model;
    ${owners.map(rollUp).join("")}
    UPDATE rollup_watermark SET done_through = ${rows}, writing_through = ${rows}, next_owner = 0;
    UPDATE rate_checkpoint SET sequence = ${rows};
    COMMIT;`;
}

async function expectTotal(weir: Gateway, key: string, entries: number): Promise<void> {
  const { limits } = await weir.get("/v1/usage", key);
  const { used } = limits.find(
    (row: { scope: string; per: string }) => row.scope === "team" && row.per === "total",
  );
  if (used !== entries * TOKENS_A_SETTLE) {
    throw new Error(`the team has used ${used} tokens, not ${entries * TOKENS_A_SETTLE}`);
  }
}

async function queries(weir: Gateway, keys: string[]): Promise<Figure[]> {
  const latency = (path: string, key: string) => millisecondsOf(() => weir.get(path, key));
  const first = await latency("/v1/usage", keys[0]);
  const later = await serial(KEYS, () => latency("/v1/usage", keys[0]));
  const history = await serial(KEYS, (index) => latency("/v1/usage/history", keys[index]));
  return [
    { name: "`/v1/usage`, the first after a start", ...QUERY, value: first },
    { name: "`/v1/usage`, later", ...QUERY, ...summary(later) },
    { name: "`/v1/usage/history`, a month by day", ...QUERY, ...summary(history) },
  ];
}

export const ledger: Scenario = async (bench) => {
  const rows = bench.size(10_000_000, 100_000);
  // Rollups are written every 200,000 entries, so this is about the most that a crash leaves.
  const tailBatches = bench.size(199, 10);
  const weir = await new Gateway(bench, { unpinned: true }).start();
  const fields = { ...(await makeOwners(weir, QUOTAS)), limits: [...BASE_LIMITS, ...QUOTAS] };
  const keys = await parallel(KEYS, () => weir.makeKey(fields));
  await settleBatches(weir, keys, 1);
  await weir.program.stop("SIGTERM");
  await weir.sql(fillScript(rows));

  await weir.start();
  await settleBatches(weir, keys, tailBatches);
  const entries = rows + tailBatches * BATCH;
  await weir.program.stop("SIGKILL");
  const afterCrash = await millisecondsOf(() => weir.start());
  await expectTotal(weir, keys[0], entries);

  await weir.program.stop("SIGTERM");
  const afterStop = await millisecondsOf(() => weir.start());
  const latencies = await queries(weir, keys);
  await expectTotal(weir, keys[0], entries);

  const note = `${shown(tailBatches * BATCH)} more entries to replay`;
  return [
    { name: `Start with ${shown(rows)} entries`, ...START, value: afterStop },
    { name: "Start after `kill -9`", ...START, value: afterCrash, note },
    ...latencies,
  ];
};
