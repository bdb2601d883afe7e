import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertServed,
  configFor,
  deployment,
  MASTER_KEY,
  MODEL,
  NOON,
  PRICES,
  parallel,
  promptOf,
  serial,
  setup,
  tally,
  until,
} from "./support/index.ts";

const sections = (provider, params, overload = {}) => ({
  model_list: [deployment(provider, MODEL, { ...PRICES, ...params })],
  overload,
});

/** A deployment of one slot, which is taken. `join` returns once its call holds, and so waits. */
async function setupFull(t, overload) {
  const config = (provider) => sections(provider, { max_parallel_requests: 1 }, overload);
  const { weir, provider } = await setup(t, { now: NOON, config, workers: 1 });
  weir.beginChat(MASTER_KEY, { mock: { hold: true } });
  await provider.untilHeld(1);
  const makeKey = (fields) => weir.makeKey({ max_parallel_requests: 99, rpm_limit: 99, ...fields });
  const held = async (key) => (await weir.limit(key, { unit: "concurrent" })).held;
  const join = async (key, name, priority = "NORMAL") => {
    const before = await held(key);
    const call = weir.beginChat(key, { name }, { "x-priority": priority });
    await until(async () => (await held(key)) > before);
    return call;
  };
  const order = () => provider.requests.slice(1).map((request) => request.body.name);
  return { weir, provider, makeKey, held, join, order };
}

test("waiting calls go by priority, then tenant by tenant", async (t) => {
  const { provider, makeKey, join, order } = await setupFull(t);
  const [one, two] = await serial(2, () => makeKey({ priority: "critical" }));
  const calls = [
    await join(two, "low", "LOW"),
    ...(await serial(3, () => join(one, "one"))),
    await join(two, "two"),
    await join(one, "critical", "CRITICAL"),
  ];

  provider.release();

  assert.deepEqual(tally(await Promise.all(calls.map((call) => call.done))), { 200: 6 });
  assert.deepEqual(order(), ["critical", "one", "two", "one", "one", "low"]);
});

test("a tenant of greater weight gets more turns", async (t) => {
  const { provider, makeKey, join, order } = await setupFull(t);
  const [light, heavy] = [await makeKey(), await makeKey({ weight: 10 })];
  const calls = [
    ...(await serial(3, () => join(light, "light"))),
    ...(await serial(3, () => join(heavy, "heavy"))),
  ];

  provider.release();

  await Promise.all(calls.map((call) => call.done));
  assert.deepEqual(order().slice(4), ["light", "light"]);
});

test("a waiter whose caller leaves is dropped, and costs nothing", async (t) => {
  const { weir, provider, makeKey, held, join, order } = await setupFull(t);
  const key = await makeKey();

  (await join(key, "gone")).hangUp();
  await until(async () => (await held(key)) === 0);
  provider.release();

  assertServed(await weir.chat(MASTER_KEY, { name: "next" }));
  assert.deepEqual(order(), ["next"]);
  assertHas(await weir.limit(key, { unit: "requests" }), { used: 0 });
});

test("a waiter is shed at the deadline, and costs nothing", async (t) => {
  const { weir, makeKey } = await setupFull(t, { queue_timeout: 0.2 });
  const key = await makeKey();

  const reply = await weir.chat(key);

  assertError(reply, 503, "server_is_overloaded");
  assert.equal(reply.headers["x-ratelimit-remaining-requests"], "99");
  assert.deepEqual(await weir.spendLogs(key), []);
});

test("a full queue drops from the largest tenant", async (t) => {
  const { provider, makeKey, join } = await setupFull(t, { max_queued: 2 });
  const [flooder, other] = await serial(2, () => makeKey());
  const flood = await serial(2, () => join(flooder));
  const late = await join(other);

  assertError(await flood[1].done, 503);
  provider.release();
  assertServed(await flood[0].done);
  assertServed(await late.done);
});

test("a reload that raises a limit lets waiters go, and keeps count of calls in flight", async (t) => {
  const { weir, provider, makeKey, join } = await setupFull(t);
  provider.behaviour = { hold: true };
  const key = await makeKey();
  const calls = await serial(2, () => join(key));

  weir.reload(configFor(provider, sections(provider, { max_parallel_requests: 2 })));
  await provider.untilHeld(2);
  await weir.printed(/reloaded/);

  assert.equal(provider.calls, 2);
  provider.open();
  assert.deepEqual(tally(await Promise.all(calls.map((call) => call.done))), { 200: 2 });
});

test("calls over a deployment's rate wait for it, whichever thread they are on", async (t) => {
  const config = (provider) => sections(provider, { rpm: 120, max_parallel_requests: 3 });
  const { weir } = await setup(t, { config });

  assert.deepEqual(tally(await parallel(123, () => weir.chat(MASTER_KEY))), { 200: 123 });
});

test("a call with no cap holds up to 4,096 tokens of a deployment's tpm", async (t) => {
  const config = (provider) => sections(provider, { tpm: 42_000 }, { queue_timeout: 0.2 });
  const { weir, provider } = await setup(t, { config, provider: { behaviour: { hold: true } } });
  for (let call = 0; call < 10; call++) weir.beginChat(MASTER_KEY);
  await provider.untilHeld(10);

  assertError(await weir.chat(MASTER_KEY, { mock: { hold: false } }), 503);
  assertServed(await weir.chat(MASTER_KEY, { max_tokens: 100, mock: { hold: false } }));
});

test("a provider that says it has no room left is not called", async (t) => {
  const { weir, provider } = await setup(t);
  const headers = {
    "x-ratelimit-limit-requests": "1",
    "x-ratelimit-remaining-requests": "0",
    "x-ratelimit-reset-requests": "1m0s",
  };

  assertServed(await weir.chat(MASTER_KEY, { mock: { headers } }));
  assertError(await weir.chat(MASTER_KEY), 503);
  assert.equal(provider.calls, 1);
});

test("long prompts that the provider says it did not count hold up no later call", async (t) => {
  const { weir } = await setup(t);
  const headers = {
    "anthropic-ratelimit-input-tokens-limit": "30000",
    "anthropic-ratelimit-input-tokens-remaining": "30000",
  };
  const cached = { messages: promptOf(50_000), mock: { headers, delayMs: 50 } };
  const call = async () => assertServed(await weir.chat(MASTER_KEY, cached));

  await serial(4, call);
  await parallel(2, call);
});

test("a deployment's budget outlasts a crash and a restart, and is renewed", async (t) => {
  const params = { max_budget: 0.00009, budget_duration: "1d" };
  const config = (provider) => sections(provider, params);
  const { weir, clock } = await setup(t, { now: NOON, config });

  assertServed(await weir.chat(MASTER_KEY));
  await weir.restart();
  assertServed(await weir.chat(MASTER_KEY));
  await weir.restart("SIGKILL");
  assertServed(await weir.chat(MASTER_KEY));
  assertError(await weir.chat(MASTER_KEY), 503);

  clock.set("2027-01-14T00:00:00Z");
  assertServed(await weir.chat(MASTER_KEY));
});
