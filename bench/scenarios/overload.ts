// Priorities and fair shares when a provider, or weir's own core, cannot keep up.
import { parallel } from "../../tests/e2e/support/wait.ts";
import type { Bench, Scenario } from "../support/bench.ts";
import { type Figure, quantile, shown } from "../support/figures.ts";
import { bodyOf, startBefore } from "../support/finite.ts";
import { Gateway } from "../support/gateway.ts";
import { startCannedUpstream } from "../support/nginx.ts";
import {
  during,
  type Flow,
  isServed,
  type Outcome,
  offer,
  ofPriority,
  percentServed,
} from "../support/open-loop.ts";
import { Load } from "../support/wrk.ts";

const SLOTS = 64;
const TOKENS = 200;
const MS_PER_TOKEN = 1.25;
const CAPACITY = (SLOTS * 1000) / (TOKENS * MS_PER_TOKEN);

const latencies = (outcomes: Outcome[]) => outcomes.map(({ began, ended }) => ended - began);
const p99 = (outcomes: Outcome[]) => quantile(latencies(outcomes), 0.99) * 1000;

function sheddingOrder(name: string, outcomes: Outcome[]): Figure[] {
  const [low, normal, critical] = (["LOW", "NORMAL", "CRITICAL"] as const).map((priority) =>
    percentServed(ofPriority(outcomes, priority)),
  );
  const note = `NORMAL ${shown(normal)}%, LOW ${shown(low)}%`;
  return [
    { name: `${name}: CRITICAL served`, value: critical, unit: "%", atLeast: 99.9 },
    { name: `${name}: NORMAL served less LOW`, value: normal - low, unit: "%", atLeast: 1, note },
  ];
}

async function timesCapacity(bench: Bench, times: number): Promise<Figure[]> {
  const provider = { slots: SLOTS, msPerToken: MS_PER_TOKEN };
  const { weir } = await startBefore(bench, [provider], { max_parallel_requests: SLOTS });
  const call = { key: await weir.makeKey({ priority: "critical" }), body: bodyOf(TOKENS) };
  const from = bench.size(4, 2);
  const to = from + bench.size(12, 4);
  const perSecond = ((times - 0.3) / 2) * CAPACITY;
  const outcomes = await offer(weir.url, [
    { ...call, priority: "CRITICAL", perSecond: 0.3 * CAPACITY, to: to + 4 },
    { ...call, priority: "NORMAL", perSecond, from, to },
    { ...call, priority: "LOW", perSecond, from, to },
    { ...call, priority: "LOW", perSecond: 0.2 * CAPACITY, from: to, to: to + 4 },
  ]);

  const name = `${times}× capacity`;
  const critical = ofPriority(outcomes, "CRITICAL");
  const [unloaded, loaded] = [p99(during(critical, 0, from)), p99(during(critical, from, to))];
  const served = outcomes.filter((o) => isServed(o) && o.ended > from + 1 && o.ended < to);
  const abnormal = outcomes.filter(
    (o) => !isServed(o) || (o.ended - o.began) * 1000 > 1.2 * unloaded,
  );
  return [
    ...sheddingOrder(name, during(outcomes, from, to)),
    {
      name: `${name}: CRITICAL p99`,
      value: loaded / unloaded,
      unit: "× unloaded",
      atMost: 1.2,
      note: `${shown(loaded)} ms, against ${shown(unloaded)} ms`,
    },
    {
      name: `${name}: tokens served`,
      value: (100 * served.length) / (CAPACITY * (to - from - 1)),
      unit: "% of capacity",
      atLeast: 95,
    },
    {
      name: `${name}: back to normal after`,
      value: abnormal.reduce((last, { began }) => Math.max(last, began - to), 0),
      unit: "s",
      atMost: 2,
      note: "the last call that was shed or slow",
    },
  ];
}

// The bodies are dear to parse and cheap to send, so that one core of callers can outrun weir's.
async function ownCore(bench: Bench): Promise<Figure[]> {
  const weir = await new Gateway(bench, { upstream: await startCannedUpstream(bench) }).start();
  const key = await weir.makeKey({ priority: "critical" });
  const body = bodyOf(TOKENS, { extra: Array(12_000).fill([[{}]]) });
  const capacity = 1e6 / (await new Load(bench, { bodies: [body] }).cost(weir, [key], 1000));
  const to = bench.size(10, 3);
  const outcomes = await offer(weir.url, [
    { key, body, priority: "CRITICAL", perSecond: 0.3 * capacity, to },
    { key, body, priority: "NORMAL", perSecond: 0.85 * capacity, to },
    { key, body, priority: "LOW", perSecond: 0.85 * capacity, to },
  ]);
  return sheddingOrder("2× weir's core", outcomes);
}

async function fairShares(bench: Bench): Promise<Figure> {
  const provider = { slots: 16, msPerToken: 0.1 };
  const { weir } = await startBefore(bench, [provider], { max_parallel_requests: provider.slots });
  const to = bench.size(20, 5);
  const weights = [1, 1, 1, 1, 1, 1, 1, 1, 1, 2];
  const flows: Flow[] = await parallel(weights.length, async (tenant) => ({
    key: await weir.makeKey(weights[tenant] === 2 ? { plan: "double" } : {}),
    body: bodyOf(tenant === 0 ? 8000 : TOKENS),
    perSecond: 150 * weights[tenant],
    to,
  }));
  const outcomes = await offer(weir.url, flows);
  const served = outcomes.filter((o) => isServed(o) && o.ended > 2 && o.ended < to);
  const tokens = flows.map(
    (flow) => served.filter((o) => o.flow === flow).length * JSON.parse(flow.body).max_tokens,
  );
  const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b);
  const errors = tokens.map((n, i) => 100 * (n / sum(tokens) / (weights[i] / sum(weights)) - 1));
  return {
    name: "Ten backlogged tenants: worst share of tokens",
    value: Math.max(...errors.map(Math.abs)),
    unit: "% off its weight",
    atMost: 10,
    note: `the flood of 8,000-token calls: ${shown(errors[0])}%`,
  };
}

export const overload: Scenario = async (bench) => [
  ...(await timesCapacity(bench, 3)),
  ...(await timesCapacity(bench, 10)),
  ...(await ownCore(bench)),
  await fairShares(bench),
];
