import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertBetween,
  assertError,
  assertServed,
  NOON,
  requestHead,
  serial,
  setup,
  tally,
} from "./support/index.ts";

async function setupShedding(t, overload) {
  const { weir, provider } = await setup(t, { now: NOON, config: { overload } });
  const critical = await weir.makeKey({ priority: "critical" });
  const open = [];
  const fillTo = async (count) => {
    while (open.length < count) {
      open.push(weir.beginChat(critical, { mock: { hold: true } }, { "x-priority": "CRITICAL" }));
    }
    await provider.untilHeld(count);
  };
  const statuses = () => {
    const priorities = [{ "x-priority": "LOW" }, {}, { "x-priority": "CRITICAL" }];
    return serial(3, async (index) => (await weir.chat(critical, {}, priorities[index])).status);
  };
  return { weir, provider, open, fillTo, statuses };
}

test("LOW is shed above 85%, NORMAL above 95% and CRITICAL only when full", async (t) => {
  const { provider, open, fillTo, statuses } = await setupShedding(t, { max_in_flight: 100 });

  for (const [inFlight, expected] of [
    [84, [200, 200, 200]],
    [86, [503, 200, 200]],
    [94, [503, 200, 200]],
    [96, [503, 503, 200]],
    [99, [503, 503, 200]],
    [100, [503, 503, 503]],
  ]) {
    await fillTo(inFlight);
    assert.deepEqual([inFlight, await statuses()], [inFlight, expected]);
  }

  provider.release();
  assert.deepEqual(tally(await Promise.all(open.map((call) => call.done))), { 200: 100 });
  assert.deepEqual(await statuses(), [200, 200, 200]);
});

test("the thresholds come from the config", async (t) => {
  const overload = { max_in_flight: 20, shed_low_above: 10, shed_normal_above: 50 };
  const { fillTo, statuses } = await setupShedding(t, overload);

  await fillTo(3);
  assert.deepEqual(await statuses(), [503, 200, 200]);
  await fillTo(11);
  assert.deepEqual(await statuses(), [503, 503, 200]);
});

test("a shed call says when to return, costs nothing and need not send its body", async (t) => {
  const { weir, provider, fillTo } = await setupShedding(t, { max_in_flight: 4 });
  const key = await weir.makeKey({ rpm_limit: 10 });
  await fillTo(4);

  const reply = await weir.chat(key);
  const raw = await weir.connect();
  raw.write(
    requestHead(
      "POST /v1/chat/completions",
      `Authorization: Bearer ${key}`,
      "Content-Length: 9999",
    ),
  );

  assertError(reply, 503, "server_is_overloaded");
  assertBetween(Number(reply.headers["retry-after"]), 1, 60);
  assert.equal(reply.headers["x-ratelimit-remaining-requests"], "10");
  assert.deepEqual(await raw.untilResponses(1), [503]);
  assert.equal(provider.calls, 4);
  assert.equal((await weir.limit(key)).used, 0);
});

test("health and operator routes are never shed", async (t) => {
  const { weir, fillTo } = await setupShedding(t, { max_in_flight: 4 });
  await fillTo(4);

  for (const path of ["/health/liveliness", "/health/readiness", "/key/list", "/spend/logs"]) {
    assertServed(await weir.get(path));
  }
  assertServed(await weir.post("/key/generate", {}));
});

test("a caller may lower its priority, but not raise it above its key's", async (t) => {
  const { weir } = await setup(t);

  for (const [priority, asked, expected] of [
    [undefined, undefined, "NORMAL"],
    [undefined, "CRITICAL", "NORMAL"],
    [undefined, "low", "LOW"],
    ["low", undefined, "LOW"],
    ["low", "Normal", "LOW"],
    ["critical", undefined, "NORMAL"],
    ["critical", "critical", "CRITICAL"],
  ]) {
    const key = await weir.makeKey({ priority });
    const reply = await weir.chat(key, {}, asked ? { "x-priority": asked } : {});
    assertServed(reply);
    const inEffect = reply.headers["x-weir-priority"].toUpperCase();
    assert.deepEqual([priority, asked, inEffect], [priority, asked, expected]);
  }
});

test("asking for CRITICAL does not save an ordinary key from being shed", async (t) => {
  const { weir, fillTo } = await setupShedding(t, {
    max_in_flight: 10,
    shed_low_above: 10,
    shed_normal_above: 20,
  });
  await fillTo(5);

  assertError(await weir.chat(await weir.makeKey(), {}, { "x-priority": "CRITICAL" }), 503);
});
