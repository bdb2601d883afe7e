// Start-up and usage queries on a ledger of ten million entries.
import { parallel, serial } from "../../tests/e2e/support/wait.ts";
import { BASE_LIMITS, BUDGET, makeOwners, roomy } from "../support/accounts.ts";
import type { Scenario } from "../support/bench.ts";
import { type Figure, millisecondsOf, shown, summary } from "../support/figures.ts";
import { Gateway } from "../support/gateway.ts";
import { fillLedger } from "../support/long-ledger.ts";
import { BATCH, settleBatches, TOKENS_A_SETTLE } from "../support/settling.ts";

const KEYS = 100;
const QUOTAS = [roomy("tokens", "day"), BUDGET, roomy("tokens", "total")];
const QUERY = { unit: "ms", atMost: 20 };
const START = { unit: "ms", atMost: 2000 };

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
  const rows = bench.jobSize(10_000_000, 100_000);
  // Rollups are written every 200,000 entries, so this is about the most that a crash leaves.
  const tailBatches = bench.size(199, 10);
  const weir = await new Gateway(bench, { unpinned: true }).start();
  const fields = { ...(await makeOwners(weir, QUOTAS)), limits: [...BASE_LIMITS, ...QUOTAS] };
  const keys = await parallel(KEYS, () => weir.makeKey(fields));
  await settleBatches(weir, keys, 1);
  await fillLedger(weir, rows);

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
