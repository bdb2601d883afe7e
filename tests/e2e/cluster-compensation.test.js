import assert from "node:assert/strict";
import { test } from "node:test";
import { assertHas, HOUR, meterFor, ok, parallel, serial, until } from "./support/index.ts";
import { startNodes } from "./support/nodes.ts";
import { sharedRedisUrl } from "./support/redis.ts";

test("operators on several nodes compensate each owner once", async (t) => {
  const { nodes } = await startNodes(t, { env: { REDIS_URL: await sharedRedisUrl() } });
  const [first] = nodes;
  const limits = [{ unit: "tokens", per: "total", limit: 5000 }];
  const keys = (await serial(4, () => parallel(50, () => first.makeKey({ limits })))).flat();
  const at = (offset) => new Date(Date.now() + offset).toISOString();
  const settles = keys.flatMap((key) => [
    meterFor(first, key).settlement("before", { time: at(-3 * HOUR) }),
    meterFor(first, key).settlement("inside", { time: at(-HOUR) }),
  ]);
  ok(await first.post("/meter/settle", settles));
  assertHas(await first.limit(keys[0]), { used: 2000 });
  const incident = { title: "Trouble", from: at(-2 * HOUR), to: at(0) };
  for (const id of ["a", "b"]) {
    ok(await first.post("/incidents", { id, ...incident, compensation: { strategy: "refund" } }));
  }

  // The two incidents overlap, so whichever reaches an owner second has nothing left to give.
  await parallel(6, async (i) =>
    ok(await nodes[i % 3].post(`/incidents/${"ab"[i % 2]}/apply`, {})),
  );

  const { data } = ok(await nodes[2].get("/incidents"));
  assert.equal(data[0].compensated + data[1].compensated, keys.length);
  for (const [index, key] of keys.entries()) {
    const node = nodes[index % 3];
    await until(async () => (await node.limit(key)).used === 1000, "the refund shows");
    assert.equal((await node.usage(key)).receipts.length, 1);
  }
});
