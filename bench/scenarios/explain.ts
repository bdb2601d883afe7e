// /v1/usage/explain on a ledger of ten million entries, and what it does to calls being proxied.
import { setTimeout as sleep } from "node:timers/promises";
import { parallel } from "../../tests/e2e/support/wait.ts";
import { BASE_LIMITS, makeOwners } from "../support/accounts.ts";
import type { Scenario } from "../support/bench.ts";
import {
  interleave,
  median,
  millisecondsOf,
  quantile,
  shown,
  summary,
} from "../support/figures.ts";
import { Gateway } from "../support/gateway.ts";
import { fillLedger } from "../support/long-ledger.ts";
import { startCannedUpstream } from "../support/nginx.ts";
import { isServed, offer } from "../support/open-loop.ts";
import { settleBatches, TOKENS_A_SETTLE } from "../support/settling.ts";
import { chatBodies } from "../support/texts.ts";

const KEYS = 100;
const CALLS_A_SECOND = 1000;
const QUERY_PAUSE_MS = 200;

async function startOnLongLedger(weir: Gateway, rows: number): Promise<void> {
  await weir.program.stop("SIGTERM");
  // So that every quarter hour of every key has causes, and more sessions than are kept.
  await weir.sql("UPDATE entries SET session = 'session-' || sequence, cached = sequence % 900");
  await fillLedger(weir, rows);
  await weir.sql("UPDATE breakdown_state SET done_through = 0, writing_through = 0");
  await weir.start();
}

async function untilClassified(weir: Gateway, rows: number): Promise<void> {
  while (Number(await weir.sql("SELECT done_through FROM breakdown_state")) < rows)
    await sleep(500);
}

async function proxyP99(weir: Gateway, key: string, seconds: number): Promise<number> {
  const [body] = chatBodies(1000);
  const outcomes = await offer(weir.url, [{ key, body, perSecond: CALLS_A_SECOND, to: seconds }]);
  if (!outcomes.every(isServed)) throw new Error("a proxied call was not served");
  const latencies = outcomes.map(({ began, ended }) => 1000 * (ended - began));
  return quantile(latencies, 0.99);
}

export const explain: Scenario = async (bench) => {
  const rows = bench.size(10_000_000, 100_000);
  const seconds = bench.size(4, 1);
  const upstream = await startCannedUpstream(bench);
  const config = { plans: { pro: {} } };
  const weir = await new Gateway(bench, { upstream, unpinned: true, config }).start();
  const owners = (await makeOwners(weir, [])) as { team_id: string };
  const fields = { ...owners, plan: "pro", limits: BASE_LIMITS };
  const keys = await parallel(KEYS, () => weir.makeKey(fields));
  await settleBatches(weir, keys, 1);
  await startOnLongLedger(weir, rows);
  await untilClassified(weir, rows);
  const cpuMicros = weir.program.cpuMicros;

  const ask = (whose: string) =>
    weir.get(`/v1/usage/explain?to=${new Date().toISOString()}&${whose}`);
  const { total } = await ask("plan=pro");
  if (total.tokens !== rows * TOKENS_A_SETTLE) throw new Error(`the total is ${total.tokens}`);

  const subjects = { key: `key=${keys[0]}`, team: `team_id=${owners.team_id}`, plan: "plan=pro" };
  const queries = Object.entries(subjects).map(([name, whose]) => ({
    name,
    whose,
    times: [] as number[],
  }));
  const whileExplaining = async () => {
    const end = performance.now() + 1000 * seconds;
    const keepAsking = async () => {
      for (let turn = 0; performance.now() < end; turn++) {
        const { whose, times } = queries[turn % queries.length];
        times.push(await millisecondsOf(() => ask(whose)));
        await sleep(QUERY_PAUSE_MS);
      }
    };
    return (await Promise.all([proxyP99(weir, keys[0], seconds), keepAsking()]))[0];
  };
  const alone = () => proxyP99(weir, keys[0], seconds);
  await alone();
  const [busy, usual] = (await interleave(bench.size(7, 1), whileExplaining, alone)).map(median);

  return [
    ...queries.map(({ name, times }) => ({
      name: `31 days of a ${name}, ${shown(rows)} entries`,
      unit: "ms",
      atMost: 100,
      ...summary(times),
    })),
    {
      name: "Proxy p99 while explaining",
      value: busy / usual,
      unit: "× usual",
      atMost: 1.2,
      note: `${shown(busy)} ms against ${shown(usual)} ms`,
    },
    { name: "CPU to classify and store an entry", value: cpuMicros / rows, unit: "µs" },
  ];
};
