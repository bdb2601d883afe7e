// What must hold after any fault under load.
import assert from "node:assert/strict";
import { assertError } from "./expect.ts";
import type { Json } from "./http.ts";
import { type startNodes, Traffic } from "./nodes.ts";
import { until } from "./wait.ts";
import type { Weir } from "./weir.ts";

export const TOKENS_A_CALL = 20;
export const QUOTA = { unit: "tokens", per: "total", limit: 1e9 };
export const SLOTS = { unit: "concurrent", limit: 100 };
const RATE = { unit: "tokens", per: "3000s", limit: 1e9, algorithm: "sliding_window" };

type Cluster = Awaited<ReturnType<typeof startNodes>>;

/** Until every node has its stores back, and nothing waits for them. */
export async function untilWhole(nodes: Weir[]): Promise<void> {
  for (const node of nodes) {
    await until(async () => {
      const { status, redis = "connected" } = (await node.get("/health/readiness")).body;
      if (status !== "healthy" || redis !== "connected") return false;
      return (await node.get("/load")).body.stores.every(({ backlog }: Json) => backlog === 0);
    }, "the node is whole");
  }
}

/** Runs the fault under load, then checks the books. */
export async function survive(
  { nodes, makeKey }: Cluster,
  fault: (traffic: Traffic) => Promise<void>,
): Promise<Traffic> {
  const key = await makeKey({ limits: [QUOTA, RATE, SLOTS] });
  const traffic = new Traffic(nodes, key);
  try {
    await traffic.untilMoreAreServed();
    await fault(traffic);
    await untilWhole(nodes);
    await traffic.untilMoreAreServed();
  } finally {
    await traffic.stop();
  }
  for (const call of traffic.calls) if (call.status !== 200) assertError(call, 503);

  const logged = (await nodes[0].spendLogs(key)).map((row) => row.request_id);
  const answered = traffic.served.map((call) => call.headers["x-request-id"]);
  assert.equal(logged.length, answered.length);
  assert.deepEqual(logged.sort(), answered.sort());
  const tokens = TOKENS_A_CALL * logged.length;
  for (const node of nodes) {
    const standings = (await node.usage(key)).limits.map(({ used, held }: Json) => [used, held]);
    assert.deepEqual(standings, [
      [tokens, 0],
      [tokens, 0],
      [0, 0],
    ]);
  }
  return traffic;
}
