import assert from "node:assert/strict";
import { test } from "node:test";
import { assertHas, HOUR, meterFor, ok, parallel, serial, until } from "./support/index.ts";
import { startNodes } from "./support/nodes.ts";
import { sharedRedisUrl } from "./support/redis.ts";

const at = (offset) => new Date(Date.now() + offset).toISOString();

test("operators on several nodes compensate each owner once", async (t) => {
  const { nodes } = await startNodes(t, { env: { REDIS_URL: await sharedRedisUrl() } });
  const [first] = nodes;
  const limits = [{ unit: "tokens", per: "total", limit: 5000 }];
  const keys = (await serial(4, () => parallel(50, () => first.makeKey({ limits })))).flat();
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

test("when a node is killed half-way, another finishes its job", async (t) => {
  const { nodes } = await startNodes(t, { count: 2, env: { REDIS_URL: await sharedRedisUrl() } });
  const [doomed, survivor] = nodes;
  const limits = [{ unit: "tokens", per: "month", limit: 5000 }];
  const keys = (await serial(40, () => parallel(50, () => doomed.makeKey({ limits })))).flat();
  for (const half of [keys.slice(0, 1000), keys.slice(1000)]) {
    const settles = half.map((key) => meterFor(doomed, key).settlement("r"));
    ok(await doomed.post("/meter/settle", settles));
  }
  const compensation = { strategy: "proportional", percent: 10 };
  const range = { from: at(-HOUR), to: at(1000) };
  ok(await doomed.post("/incidents", { id: "inc", title: "Trouble", ...range, compensation }));
  const incident = async () => ok(await survivor.get("/incidents/inc"));

  assert.equal((await doomed.post("/incidents/inc/apply", { background: true })).status, 202);
  await until(async () => (await incident()).job.progress.done > 0);
  await doomed.stop("SIGKILL");
  t.diagnostic(`killed at ${(await incident()).job.progress.done} of ${keys.length}`);
  await until(async () => (await incident()).job.state === "done");

  assertHas(await incident(), { compensated: 2000, given: { tokens: 2000 * 500 } });
  assertHas(ok(await survivor.get("/grants?page_size=1")), { total: 2000 });
  for (const key of keys.filter((_, index) => index % 20 === 0)) {
    assert.equal((await survivor.usage(key)).receipts.length, 1);
    assertHas(await survivor.limit(key), { granted: 500 });
  }
});
