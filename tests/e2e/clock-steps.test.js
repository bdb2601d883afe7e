import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertHas,
  assertOutOfQuota,
  assertRateLimited,
  assertSameTime,
  assertServed,
  costing,
  DAY,
  HOUR,
  MINUTE,
  NOON,
  serial,
  setup,
  tally,
} from "./support/index.ts";

const daily = { unit: "tokens", per: "day", limit: 300 };
const total = { unit: "tokens", per: "total", limit: 100_000 };
const STEPS = { "a year back": -365 * DAY, "a year forward": 365 * DAY };

for (const [name, step] of Object.entries(STEPS)) {
  test(`a call in flight as the clock steps ${name} is charged once, to its own day`, async (t) => {
    const { weir, provider, clock } = await setup(t, { now: NOON });
    const key = await weir.makeKey({ limits: [daily, total], max_parallel_requests: 1 });
    const call = weir.beginChat(key, { stream: true, max_tokens: 10, mock: { hold: 3 } });
    await call.untilEvents(3);

    clock.advance(step);
    assertRateLimited(await weir.chat(key, costing(100)));
    provider.release();

    assert.equal((await call.done).events.at(-1), "[DONE]");
    assertHas(await weir.limit(key, { per: "day" }), { used: 0, held: 0 });
    assertHas(await weir.limit(key, { per: "total" }), { used: 20, held: 0 });
    clock.advance(-step);
    assertHas(await weir.limit(key, { per: "day" }), { used: 20, held: 0 });
    const [row, ...others] = await weir.spendLogs(key);
    assertSameTime(row.startTime, NOON);
    assert.ok(row.request_duration_ms >= 0);
    assert.deepEqual(others, []);
  });

  for (const algorithm of ["fixed_window", "sliding_window", "token_bucket"]) {
    test(`a spent ${algorithm} quota is still spent after a trip ${name}`, async (t) => {
      const { weir, clock } = await setup(t, { now: NOON });
      const key = await weir.makeKey({ limits: [{ ...daily, algorithm }, total] });
      const call = () => weir.chat(key, costing(100));
      assert.deepEqual(tally(await serial(4, call)), { 200: 3, 429: 1 });

      clock.advance(step);
      const meanwhile = tally(await serial(4, call))[200] ?? 0;
      assert.ok(meanwhile <= 3);
      clock.advance(-step);

      for (const restarts of [false, true]) {
        if (restarts) await weir.restart("SIGKILL");
        assertOutOfQuota(await call());
        assert.equal((await weir.limit(key, { per: "total" })).used, (3 + meanwhile) * 100);
        assert.equal((await weir.spendLogs(key)).length, 3 + meanwhile);
      }
      // What was used under the wrong clock does not lock the key out until that date.
      clock.advance(3 * DAY);
      assertServed(await call());
    });
  }

  for (const algorithm of ["fixed_window", "sliding_window", "token_bucket"]) {
    test(`a ${algorithm} rate works again after a trip ${name}`, async (t) => {
      const { weir, clock } = await setup(t, { now: NOON });
      const key = await weir.makeKey({
        limits: [{ unit: "requests", per: "minute", limit: 3, algorithm }],
      });
      const burst = async () => tally(await serial(4, () => weir.chat(key)));

      for (const move of [0, step, HOUR - step]) {
        clock.advance(move);
        await weir.chat(key);
        clock.advance(2 * MINUTE);
        assert.deepEqual(await burst(), { 200: 3, 429: 1 });
      }
    });
  }
}

test("one call under a clock far ahead does not refill a bucket at each restart", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits: [{ ...daily, algorithm: "token_bucket" }] });
  const call = () => weir.chat(key, costing(100));
  clock.advance(365 * DAY);
  assertServed(await call());
  clock.set(NOON);
  clock.advance(DAY);

  const replies = await serial(3, async () => {
    await weir.restart("SIGKILL");
    return serial(3, call);
  });

  assert.deepEqual(tally(replies.flat()), { 200: 3, 429: 6 });
});
