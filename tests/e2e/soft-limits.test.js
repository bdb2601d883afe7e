import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertOutOfQuota,
  assertServed,
  costing,
  DAY,
  MASTER_KEY,
  NOON,
  serial,
  setup,
  tally,
} from "./support/index.ts";

const daily = (mode) => ({ unit: "tokens", per: "day", limit: 1000, mode });
const warning = (reply) => reply.headers["x-weir-warning"];
const priority = (reply) => reply.headers["x-weir-priority"].toUpperCase();

test("from 80% a warning says what remains and when it resets", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits: [daily()] });

  assert.equal(warning(await weir.chat(key, costing(780))), undefined);
  assert.equal((await weir.limit(key)).state, "ok");

  const reply = await weir.chat(key, costing(20));
  for (const fact of [/tokens/, /\b200\b/, /2027-01-14/]) assert.match(warning(reply), fact);
  assert.equal((await weir.limit(key)).state, "warning");
  assert.ok(warning(await weir.chat(key, { ...costing(20), stream: true })));

  clock.advance(DAY);
  assert.equal(warning(await weir.chat(key, costing(20))), undefined);
});

test("a plan's warn_at moves the warning", async (t) => {
  const config = { plans: { early: { warn_at: [50], limits: [daily()] } } };
  const { weir } = await setup(t, { now: NOON, config });
  const key = await weir.makeKey({ plan: "early" });

  assert.equal(warning(await weir.chat(key, costing(480))), undefined);
  assert.match(warning(await weir.chat(key, costing(20))), /\b500\b/);
});

test("a large hold on an unused quota is no cause for a warning", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits: [daily()] });

  assert.equal(warning(await weir.chat(key, { max_tokens: 950, stream: true })), undefined);
});

test("a soft limit lets calls past at LOW priority, with their caps", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits: [daily("soft")] });
  assert.equal(priority(await weir.chat(key, costing(1000))), "NORMAL");

  const past = await weir.chat(key, { max_tokens: 5000 });

  assertServed(past);
  assert.equal(priority(past), "LOW");
  assert.ok(warning(past));
  assert.equal(provider.last.body.max_tokens, 5000);
  assertHas(await weir.limit(key), { mode: "soft", used: 1020, remaining: 0, state: "exhausted" });
});

test("under load, a call past a soft limit is shed as LOW and charged nothing", async (t) => {
  const overload = { max_in_flight: 10, shed_low_above: 20 };
  const { weir, provider } = await setup(t, { now: NOON, config: { overload } });
  const key = await weir.makeKey({ limits: [daily("soft")] });
  for (let open = 0; open < 4; open++) weir.beginChat(MASTER_KEY, { mock: { hold: true } });
  await provider.untilHeld(4);

  assertServed(await weir.chat(key, costing(1000)));
  assertError(await weir.chat(key), 503, "server_is_overloaded");

  assertHas(await weir.limit(key), { used: 1000, held: 0 });
});

test("a hard limit still refuses beside a soft one", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey({
    limits: [daily("soft"), { unit: "tokens", per: "month", limit: 1500 }],
  });

  assert.deepEqual(tally(await serial(3, () => weir.chat(key, costing(500)))), { 200: 3 });
  assert.match(assertOutOfQuota(await weir.chat(key)), /month/);
});

test("a shadow limit changes nothing, and counts what it would have refused", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits: [daily("shadow")] });
  assertServed(await weir.chat(key, costing(1000)));
  assertHas(await weir.limit(key), { mode: "shadow", would_refuse: 0 });

  for (const reply of await serial(3, () => weir.chat(key))) {
    assertServed(reply);
    assert.equal(priority(reply), "NORMAL");
    assertHas(reply.headers, {
      "x-weir-output-cap": undefined,
      "x-ratelimit-remaining-tokens": undefined,
    });
  }

  assertHas(await weir.limit(key), { used: 1060, would_refuse: 3 });
});
