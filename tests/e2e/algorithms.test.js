import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertBetween,
  assertHas,
  assertOutOfQuota,
  assertRateLimited,
  assertSameTime,
  assertServed,
  costing,
  DAY,
  deployment,
  HOUR,
  MINUTE,
  NOON,
  parallel,
  SECOND,
  serial,
  setup,
  tally,
} from "./support/index.ts";

async function setupLimit(t, limit, config = {}) {
  const { weir, provider, clock } = await setup(t, { now: NOON, config });
  const key = await weir.makeKey({ limits: [limit] });
  const admitted = async (count, fields) =>
    tally(await serial(count, () => weir.chat(key, fields)))[200] ?? 0;
  return { weir, provider, clock, key, admitted };
}

test("rates default to a token bucket and quotas to a fixed window", async (t) => {
  const { weir } = await setup(t);
  const key = await weir.makeKey({
    limits: ["59m", "hour"].map((per) => ({ unit: "requests", per, limit: 5 })),
  });

  assertHas(await weir.limit(key, { per: "59m" }), { algorithm: "token_bucket", mode: "hard" });
  assertHas(await weir.limit(key, { per: "hour" }), { algorithm: "fixed_window", mode: "hard" });
});

test("a token bucket admits its burst, refills evenly and saves up no more", async (t) => {
  const { clock, admitted } = await setupLimit(t, {
    unit: "requests",
    per: "minute",
    limit: 6,
    burst: 3,
  });

  assert.equal(await admitted(5), 3);
  clock.advance(10 * SECOND - 1);
  assert.equal(await admitted(1), 0);
  clock.advance(1);
  assert.equal(await admitted(2), 1);
  clock.advance(DAY);
  assert.equal(await admitted(5), 3);
});

test("a clock that steps back and returns refills nothing", async (t) => {
  const { clock, admitted } = await setupLimit(t, { unit: "requests", per: "minute", limit: 3 });
  assert.equal(await admitted(3), 3);

  clock.advance(-HOUR);
  assert.equal(await admitted(1), 0);
  clock.advance(HOUR);
  assert.equal(await admitted(1), 0);
});

test("a fixed window resets on the minute, whenever it was first used", async (t) => {
  const limit = { unit: "requests", per: "minute", limit: 3, algorithm: "fixed_window" };
  const { weir, clock, key, admitted } = await setupLimit(t, limit);

  clock.advance(50 * SECOND);
  assert.equal(await admitted(4), 3);
  assertSameTime((await weir.limit(key)).resets_at, "2027-01-13T12:01:00Z");
  clock.advance(10 * SECOND - 1);
  assertRateLimited(await weir.chat(key));
  clock.advance(1);
  assert.equal(await admitted(4), 3);
});

test("a sliding window never admits past its limit in any interval of its length", async (t) => {
  const limit = { unit: "requests", per: "minute", limit: 5, algorithm: "sliding_window" };
  const { clock, admitted } = await setupLimit(t, limit);
  const times = [];
  const admittedSince = (age) => times.filter((time) => time > clock.now - age).length;

  for (let step = 0; step < 150; step++) {
    clock.advance((step * step * 7919) % (14 * SECOND));
    if (await admitted(1)) times.push(clock.now);
    // Slots make it strict, but it refuses only for use that is nearly that recent.
    else assert.ok(admittedSince(1.25 * MINUTE) >= 5);
    assertBetween(admittedSince(MINUTE), 0, 5);
  }
  assertBetween(times.length, 50, 100);
});

test("a sliding window counts holds, and its retry hint is enough", async (t) => {
  const limit = { unit: "output_tokens", per: "minute", limit: 1000, algorithm: "sliding_window" };
  const { weir, provider, clock, key } = await setupLimit(t, limit);
  const large = { max_tokens: 600, mock: { outputTokens: 600 } };
  const first = weir.beginChat(key, { ...large, mock: { ...large.mock, hold: true } });
  await provider.untilHeld(1);

  assertRateLimited(await weir.chat(key, large));
  provider.release();
  assertServed(await first.done);
  const refusal = await weir.chat(key, large);

  assertRateLimited(refusal);
  assertBetween(Number(refusal.headers["retry-after-ms"]), MINUTE, 1.3 * MINUTE);
  clock.advance(Number(refusal.headers["retry-after-ms"]));
  assertServed(await weir.chat(key, large));
});

test("1,000 tokens in any 5 hours: each use ages out by itself, across a restart", async (t) => {
  const limit = { unit: "tokens", per: "5h", limit: 1000, algorithm: "sliding_window" };
  const { weir, clock, key, admitted } = await setupLimit(t, limit);
  assert.equal(await admitted(6, costing(100)), 6);
  clock.advance(3 * HOUR);
  assert.equal(await admitted(5, costing(100)), 4);

  await weir.restart("SIGKILL");

  clock.advance(2 * HOUR - 1);
  assertOutOfQuota(await weir.chat(key, costing(100)));
  clock.advance(HOUR);
  assert.equal(await admitted(7, costing(100)), 6);
});

test("a leaky bucket delays a burst in place of refusing it", async (t) => {
  const limit = { unit: "requests", per: "second", limit: 10, algorithm: "leaky_bucket" };
  const { weir, key } = await setupLimit(t, limit);
  const began = performance.now();

  const waits = await parallel(5, async () => {
    assertServed(await weir.chat(key));
    return performance.now() - began;
  });

  // Lower bounds only, which a slow machine cannot break.
  for (const [place, wait] of waits.sort((a, b) => a - b).entries()) {
    assert.ok(wait >= place * 100, `Call ${place} left after ${wait} ms`);
  }
});

test("a leaky bucket refuses a call that would wait longer than pacing_wait", async (t) => {
  const limit = { unit: "requests", per: "minute", limit: 6, algorithm: "leaky_bucket" };
  const { weir, clock, key } = await setupLimit(t, limit, { server: { pacing_wait: 0.1 } });
  assertServed(await weir.chat(key));

  const refusal = await weir.chat(key);

  assertRateLimited(refusal);
  clock.advance(Number(refusal.headers["retry-after-ms"]));
  assertServed(await weir.chat(key));
});

test("every unit works with every algorithm, as a rate and as a quota", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON, config: { server: { pacing_wait: 0.001 } } });
  // What one call of 90 tokens in and 10 out uses.
  const oneCall = { requests: 1, tokens: 100, input_tokens: 90, output_tokens: 10, usd: 0.00011 };
  const keys = new Map();
  for (const algorithm of ["token_bucket", "leaky_bucket", "sliding_window", "fixed_window"]) {
    for (const [unit, limit] of Object.entries(oneCall)) {
      for (const per of ["10s", "week"]) {
        const key = await weir.makeKey({ limits: [{ unit, per, limit, algorithm }] });
        keys.set(`${unit} per ${per} by ${algorithm}`, key);
      }
    }
  }

  for (let round = 0; round < 2; round++) {
    for (const [name, key] of keys) {
      const replies = await serial(2, () => weir.chat(key, costing(100)));
      assert.deepEqual([name, ...replies.map(({ status }) => status)], [name, 200, 429]);
    }
    clock.advance(9 * DAY);
  }
});

test("a limit with models counts only those", async (t) => {
  const config = (provider) => ({
    model_list: ["big-1", "big-2", "small"].map((name) => deployment(provider, name)),
  });
  const limit = { unit: "requests", per: "day", limit: 2, models: ["big-*"] };
  const { admitted } = await setupLimit(t, limit, config);

  assert.equal(await admitted(3, { model: "small" }), 3);
  assert.equal(await admitted(1, { model: "big-1" }), 1);
  assert.equal(await admitted(2, { model: "big-2" }), 1);
  assert.equal(await admitted(1, { model: "small" }), 1);
});
