import assert from "node:assert/strict";
import { test } from "node:test";
import { DAILY, MONTHLY, setupIncidents } from "./support/incidents.ts";
import {
  assertError,
  assertHas,
  assertOutOfQuota,
  assertRateLimited,
  assertSameTime,
  assertServed,
  costing,
  DAY,
  HOUR,
  MODEL,
  meterFor,
  ok,
  parallel,
  serial,
  until,
} from "./support/index.ts";

const REFUND = { strategy: "refund" };
const RESET = { strategy: "reset" };
const FIFTH = { strategy: "proportional", percent: 20 };
const yesterday = (clock) => ({ from: clock.iso(-DAY - 2 * HOUR), to: clock.iso(-DAY) });

test("a refund returns what was charged inside the incident, to each owner once", async (t) => {
  const { weir, use, compensate, receipts, makeUser } = await setupIncidents(t);
  const first = await makeUser("ada");
  const second = await weir.makeKey({ user_id: "ada", max_budget: 1 });
  await use(first, 1000, -3 * HOUR);
  await use(first, 2000);
  await use(second, 400);
  await use(first, 50, -HOUR, { model: "gpt-4o" });
  await meterFor(weir, first).release(await use(first, 3000));
  const before = await weir.limit(first, { per: "month" });

  const incident = await compensate("inc-7", REFUND, { models: [MODEL] });

  assertHas(incident, { compensated: 2, given: { tokens: 2400, usd: 0.0004 } });
  assertHas(incident.job.progress, { done: 2, total: 2 });
  for (const restarts of [false, true]) {
    if (restarts) await weir.restart("SIGKILL");
    assertHas(await weir.limit(first, { per: "day" }), { used: 1050, granted: 0 });
    assertHas(await weir.limit(first, { per: "month" }), {
      used: 1050,
      resets_at: before.resets_at,
    });
    assertHas(await weir.limit(second, { unit: "usd" }), { used: 0 });
  }
  const [receipt, ...others] = await receipts(first);
  assert.deepEqual(others, []);
  assertHas(receipt, {
    incident: "inc-7",
    scope: "user",
    summary:
      "2400 tokens returned to the quota per day; 2400 tokens returned to the quota per month",
  });
  assert.deepEqual((await receipts(second)).map(({ scope }) => scope).sort(), ["key", "user"]);
});

test("logs show a reverse entry to its owner, and history still shows the use", async (t) => {
  const { weir, use, compensate } = await setupIncidents(t);
  const key = await weir.makeKey({ max_budget: 1, budget_duration: "30d" });
  await use(key, 1000, -5 * DAY);
  await use(key, 2000, -2 * DAY);
  await use(key, 4000);
  const history = ok(await weir.get("/v1/usage/history", key)).data;

  await compensate("inc", RESET);
  await use(await weir.makeKey(), 1);

  assertHas(ok(await weir.get("/key/info", key)).info, { spend: 0 });
  assert.deepEqual(ok(await weir.get("/v1/usage/history", key)).data, history);
  const reverse = (await weir.spendLogs(key)).find((row) => row.outcome === "compensation");
  assertHas(reverse, { call_type: "compensation", spend: -0.007, reason: "incident inc" });
  assert.equal((await weir.spendLogs()).length, 4);
});

test("a reset clears the affected periods with every algorithm, and no rate", async (t) => {
  const { weir, use, compensate } = await setupIncidents(t);
  const algorithms = ["fixed_window", "sliding_window", "token_bucket", "leaky_bucket"];
  const rate = { unit: "requests", per: "minute", limit: 1 };
  const keys = await serial(4, async (index) => {
    const key = await weir.makeKey({ limits: [{ ...DAILY, algorithm: algorithms[index] }, rate] });
    assertServed(await weir.chat(key, costing(100)));
    await use(key, 5000, -4 * HOUR);
    await use(key, 3000);
    return key;
  });

  await compensate("inc", RESET);

  for (const restarts of [false, true]) {
    if (restarts) await weir.restart();
    for (const key of keys) {
      assertHas(await weir.limit(key, { per: "day" }), { used: 0, remaining: 10_000 });
      assertRateLimited(await weir.chat(key, costing(100)));
    }
  }
});

test("a period that has rolled over comes as a grant that can be used once", async (t) => {
  const { weir, clock, use, compensate, makeUser } = await setupIncidents(t);
  const key = await makeUser("ada");
  const narrow = await weir.makeKey({ limits: [{ ...DAILY, models: [MODEL] }] });
  for (const one of [key, narrow]) {
    await use(one, 3000, -DAY - HOUR);
    await use(one, 10_000);
  }

  await compensate("inc", REFUND, yesterday(clock));

  assertHas(await weir.limit(key, { per: "month" }), { used: 10_000, granted: 0 });
  for (const one of [key, narrow]) {
    assertHas(await weir.limit(one, { per: "day" }), { granted: 3000, remaining: 3000 });
    assertServed(await weir.chat(one, costing(3000)));
    assertOutOfQuota(await weir.chat(one));
  }
  clock.advance(DAY);
  assertHas(await weir.limit(key, { per: "day" }), { granted: 0, remaining: 10_000 });
});

test("a grant gets back what it paid, unless it has expired", async (t) => {
  const { weir, clock, use, compensate } = await setupIncidents(t);
  const [lasting, lapsed] = await serial(2, async (index) => {
    const key = await weir.makeKey({ limits: [DAILY] });
    const duration = ["9d", "1h"][index];
    ok(await weir.post("/grants", { id: `g${index}`, key, unit: "tokens", amount: 500, duration }));
    await use(key, 10_500, 0);
    return key;
  });
  clock.advance(1.5 * HOUR);

  await compensate("inc", REFUND);

  assertHas(ok(await weir.get("/grants/g0")), { remaining: 500 });
  for (const key of [lasting, lapsed]) assertHas(await weir.limit(key), { remaining: 10_500 });
});

test("nobody gets a charge back twice", async (t) => {
  const { weir, clock, use, compensate, makeUser } = await setupIncidents(t);
  const key = await makeUser("ada");
  await use(key, 700, -5 * HOUR);
  await use(key, 1000, -3 * HOUR);
  const call = await use(key, 2000);
  await compensate("first", REFUND);

  const wider = await compensate("wider", REFUND, { from: clock.iso(-4 * HOUR) });
  ok(await meterFor(weir, key).release(call));

  assertHas(wider, { given: { tokens: 1000 } });
  assertHas(await weir.limit(key, { per: "day" }), { used: 700 });
  assertHas(await compensate("reset", RESET), { given: { tokens: 700 } });
  assertHas(await compensate("last", REFUND, { from: clock.iso(-DAY) }), { compensated: 0 });
  await use(key, 5);
  await weir.restart();
  assertHas(await weir.limit(key, { per: "month" }), { used: 5 });
});

test("corrections before a refund are netted, and those after it change nothing", async (t) => {
  const { weir, use, compensate, makeUser } = await setupIncidents(t);
  const key = await makeUser("ada");
  const [early, over, under] = await serial(3, () => use(key, 1000));
  const correct = async (rows) => {
    const body = `request_id,input_tokens,output_tokens\n${rows.join(",0\n")},0\n`;
    const headers = { "content-type": "text/csv" };
    const path = "/reconcile?apply=true&undercharges=true";
    ok(await weir.request("POST", path, { key: weir.masterKey, body, headers }));
  };
  await correct([`${early},600`]);

  assertHas(await compensate("inc", REFUND), { given: { tokens: 2600 } });
  await use(key, 5, 0);
  await correct([`${over},100`, `${under},1500`]);

  assertHas(await weir.limit(key, { per: "day" }), { used: 5 });
  ok(await meterFor(weir, key).release(under));
  assertHas(ok(await weir.post("/reconcile", {})), { clean: true });
  await weir.restart();
  assertHas(await weir.limit(key, { per: "day" }), { used: 5 });
});

test("a proportional grant is usable above the daily quota, in any unit, and expires", async (t) => {
  const { weir, clock, use, compensate, receipts, makeUser } = await setupIncidents(t);
  const key = await makeUser("ada");
  const mixed = await weir.makeKey({ limits: [DAILY, { unit: "usd", per: "month", limit: 100 }] });
  for (const one of [key, mixed]) await use(one, 10_000);

  await compensate("inc", { ...FIFTH, expires_in: "7d" });

  assertHas((await receipts(key))[0].items[0], { amount: 20_000, days_of_use: 2, per: null });
  assertHas(await weir.limit(mixed, { unit: "usd" }), { granted: 20 });
  assertHas(await weir.limit(mixed, { unit: "tokens" }), { granted: 60_000 });
  for (const one of [key, mixed]) assertServed(await weir.chat(one, costing(15_000)));
  assertHas(await weir.limit(key, { per: "month" }), { remaining: 95_000 });
  clock.advance(7 * DAY);
  assertHas(await weir.limit(key, { per: "day" }), { remaining: 10_000 });
});

test("combined resets heavy users and grants the rest, the refused included", async (t) => {
  const { weir, use, compensate, receipts, makeUser } = await setupIncidents(t);
  const [heavy, light, idle] = await serial(3, (index) => makeUser(`user-${index}`));
  const refused = await weir.makeKey({ limits: [MONTHLY, { ...DAILY, limit: 0 }] });
  const metered = await weir.makeKey({ limits: [MONTHLY, { ...DAILY, limit: 0 }] });
  for (const key of [heavy, light, idle]) await use(key, 15_000, -5 * DAY);
  await use(heavy, 5001);
  await use(light, 5000);
  assertOutOfQuota(await weir.chat(refused));
  assertOutOfQuota(await meterFor(weir, metered).reserve("r"));
  assertError(await weir.chat(idle, { model: "no-such-model" }), 404);

  await compensate("inc", { strategy: "combined", percent: 20 });

  assertHas(await weir.limit(heavy, { per: "month" }), { used: 0, granted: 0 });
  assertHas(await weir.limit(light, { per: "month" }), { used: 20_000, granted: 20_000 });
  for (const key of [refused, metered]) {
    assertHas((await receipts(key))[0], { strategy: "proportional" });
  }
  assert.deepEqual(await receipts(idle), []);
});

test("an extension prolongs a subscription, and never gives one an end", async (t) => {
  const { weir, clock, use, compensate, apply, makeUser } = await setupIncidents(t);
  const cycle = { plan: "pro", plan_starts_at: clock.iso(-9 * DAY) };
  const paying = await makeUser("a", { ...cycle, plan_expires_at: clock.iso(DAY) });
  const lapsed = await makeUser("b", { ...cycle, plan_expires_at: clock.iso(-HOUR / 2) });
  const endless = await makeUser("c", cycle);
  for (const key of [paying, lapsed, endless]) await use(key, 100);
  const { limits } = await weir.usage(paying);

  await compensate("inc", { strategy: "extension", days: 3 });
  await apply("inc");

  assertSameTime((await weir.usage(paying)).expires_at, clock.iso(4 * DAY));
  assertSameTime((await weir.usage(lapsed)).expires_at, clock.iso(3 * DAY));
  assertHas(await weir.usage(paying), { limits });
  assertHas(await weir.usage(endless), { expires_at: null, receipts: [] });
  assertServed(await weir.chat(lapsed));
});

test("a team and a customer are compensated on their own quotas", async (t) => {
  const { weir, use, compensate } = await setupIncidents(t);
  ok(await weir.post("/team/new", { team_id: "acme", plan: "pro" }));
  ok(await weir.post("/customer/new", { user_id: "eve", team_id: "acme", plan: "free" }));
  const key = await weir.makeKey({ team_id: "acme" });
  await use(key, 1000, -HOUR, { user: "eve" });
  const used = async () =>
    ok(await weir.get("/v1/usage?customer=eve", key))
      .limits.filter(({ per }) => per === "day")
      .map((row) => [row.scope, row.used]);

  await compensate("teams", REFUND, { plans: ["pro"] });
  assert.deepEqual(Object.fromEntries(await used()), { team: 0, customer: 1000 });
  await compensate("everyone", REFUND);
  assert.deepEqual(Object.fromEntries(await used()), { team: 0, customer: 0 });
});

test("more keys, new accounts and repeats gain nothing", async (t) => {
  const { weir, use, declare, apply, impact, receipts, makeUser } = await setupIncidents(t);
  const key = await makeUser("ada");
  await serial(5, async () => use(await weir.makeKey({ user_id: "ada" }), 10));
  await declare("inc", FIFTH);
  const late = await makeUser("late");
  await use(late, 10);

  const replies = await parallel(8, () => apply("inc"));
  await apply("inc");

  for (const reply of replies) assertHas(reply, { compensated: 1, given: { tokens: 20_000 } });
  assertHas(await weir.limit(key, { per: "month" }), { granted: 20_000 });
  assert.equal((await receipts(key)).length, 1);
  assert.deepEqual(await receipts(late), []);
  assertHas((await impact("inc", "only=nothing")).owners[0], { id: "late", nothing: "too_new" });
  assertError(await weir.post("/incidents/inc/apply", { compensation: RESET }), 409);
});

test("above its ceiling an incident gives nothing, until the ceiling is raised", async (t) => {
  const { weir, use, declare, impact, receipts, makeUser } = await setupIncidents(t);
  const keys = await serial(3, (index) => makeUser(`user-${index}`));
  for (const key of keys) await use(key, 1000);
  await declare("inc", { ...REFUND, ceiling: { tokens: 2999 } });

  assert.match(assertError(await weir.post("/incidents/inc/apply", {}), 409), /3000 tokens.*2999/);

  assertHas((await impact("inc")).totals, { over_ceiling: true });
  assertHas(ok(await weir.get("/incidents/inc")).job, { state: "failed" });
  assert.deepEqual(await receipts(keys[0]), []);
  const compensation = { ...REFUND, ceiling: { tokens: 3000 } };
  assertHas(ok(await weir.post("/incidents/inc/apply", { compensation })), { compensated: 3 });
});

test("after kill -9 half-way, the job resumes and everyone has one receipt", async (t) => {
  const { weir, clock, declare, apply, receipts } = await setupIncidents(t);
  const keys = (await serial(60, () => parallel(50, () => weir.makeKey({ plan: "pro" })))).flat();
  for (let first = 0; first < keys.length; first += 1000) {
    const time = clock.iso(-DAY - HOUR);
    const calls = keys.slice(first, first + 1000);
    const settles = calls.map((key) => meterFor(weir, key).settlement("r", { time }));
    ok(await weir.post("/meter/settle", settles));
  }
  await declare("inc", REFUND, yesterday(clock));
  const job = async () => ok(await weir.get("/incidents/inc")).job;

  assert.equal((await weir.post("/incidents/inc/apply", { background: true })).status, 202);
  await until(async () => (await job()).progress.done > 0);
  await weir.restart("SIGKILL");
  t.diagnostic(`killed at ${(await job()).progress.done} of ${keys.length}`);
  await until(async () => (await job()).state === "done");

  assertHas(await apply("inc"), { compensated: 3000, given: { tokens: 3_000_000 } });
  assertHas(ok(await weir.get("/grants?page_size=1")), { total: 3000 });
  for (const key of keys.filter((_, index) => index % 20 === 0)) {
    assert.equal((await receipts(key)).length, 1);
    assertHas(await weir.limit(key, { per: "day" }), { granted: 1000 });
    assertHas(await weir.limit(key, { per: "month" }), { used: 0 });
  }
});
