import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertOutOfQuota,
  assertSameTime,
  assertServed,
  costing,
  DAY,
  MINUTE,
  NOON,
  SECOND,
  setup,
} from "./support/index.ts";

/** A key on a plan of one request a period. */
async function setupPlan(t, { now, timezone, per }) {
  const plans = { local: { timezone, limits: [{ unit: "requests", per, limit: 1 }] } };
  const { weir, provider, clock } = await setup(t, { now, config: { plans } });
  return { weir, provider, clock, key: await weir.makeKey({ plan: "local" }) };
}

for (const [name, timezone, per, start, end] of [
  ["a day in Tokyo", "Asia/Tokyo", "day", "2027-01-13T00:00+09:00", "2027-01-14T00:00+09:00"],
  ["a month in Tokyo", "Asia/Tokyo", "month", "2027-02-01T00:00+09:00", "2027-03-01T00:00+09:00"],
  ["a 23-hour day", "America/New_York", "day", "2027-03-14T00:00-05:00", "2027-03-15T00:00-04:00"],
  ["a 25-hour day", "America/New_York", "day", "2027-11-07T00:00-04:00", "2027-11-08T00:00-05:00"],
  ["a day in Nepal", "Asia/Kathmandu", "day", "2027-01-13T00:00+05:45", "2027-01-14T00:00+05:45"],
  ["1w, from Monday", "UTC", "1w", "2027-01-11T00:00Z", "2027-01-18T00:00Z"],
]) {
  test(`${name}: refused until its last millisecond, admitted after`, async (t) => {
    const { weir, clock, key } = await setupPlan(t, { now: start, timezone, per });
    assertServed(await weir.chat(key));
    assertSameTime((await weir.limit(key)).resets_at, end);

    clock.set(Date.parse(end) - 1);
    assertOutOfQuota(await weir.chat(key));
    await weir.restart("SIGKILL");
    assertOutOfQuota(await weir.chat(key));

    clock.set(end);
    assertServed(await weir.chat(key));
    assertOutOfQuota(await weir.chat(key));
  });
}

test("a midnight that passes while weir is down resets the day, not the month", async (t) => {
  const limits = ["day", "month"].map((per) => ({ unit: "tokens", per, limit: 1000 }));
  const config = { plans: { local: { timezone: "Asia/Tokyo", limits } } };
  const { weir, clock } = await setup(t, { now: "2027-01-13T23:59+09:00", config });
  const key = await weir.makeKey({ plan: "local" });
  assertServed(await weir.chat(key, costing(300)));

  await weir.stop();
  clock.advance(2 * MINUTE);
  await weir.start();

  assertHas(await weir.limit(key, { per: "day" }), { used: 0, resets_at: "2027-01-14T15:00:00Z" });
  assertHas(await weir.limit(key, { per: "month" }), {
    used: 300,
    resets_at: "2027-01-31T15:00:00Z",
  });
});

test("a call that spans midnight is charged to the day that admitted it", async (t) => {
  const now = "2027-01-13T23:59:59Z";
  const { weir, provider, clock, key } = await setupPlan(t, { now, timezone: "UTC", per: "day" });
  const call = weir.beginChat(key, { mock: { hold: true } });
  await provider.untilHeld(1);

  clock.advance(2 * SECOND);
  assertHas(await weir.limit(key), { used: 0, held: 0 });
  provider.release();
  assertServed(await call.done);

  assertHas(await weir.limit(key), { used: 0, held: 0, remaining: 1 });
  await weir.restart();
  assertServed(await weir.chat(key));
});

test("a budget_duration of 48h lasts two days", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ max_budget: 1, budget_duration: "48h" });
  clock.set((await weir.limit(key)).resets_at);

  assertSameTime((await weir.limit(key)).resets_at, clock.iso(2 * DAY));
});

test("a duration that weir cannot read is an error, never daily", async (t) => {
  const { weir } = await setup(t);

  for (const budget_duration of ["1hr", "1.5h", "60", "daily", "0d", "1h30m"]) {
    const reply = await weir.post("/key/generate", { max_budget: 1, budget_duration });
    assert.match(assertError(reply, 400), /budget_duration/);
  }
});

test("a total never resets", async (t) => {
  const { weir, clock, key } = await setupPlan(t, { now: NOON, timezone: "UTC", per: "total" });
  assertServed(await weir.chat(key));

  clock.advance(800 * DAY);

  assertOutOfQuota(await weir.chat(key));
  assertHas(await weir.limit(key), { used: 1, resets_at: null });
});
