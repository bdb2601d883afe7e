import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertServed,
  DAY,
  deployment,
  HOUR,
  MINUTE,
  MODEL,
  meterFor,
  NOON,
  ok,
  PRICES,
  parallel,
  SECOND,
  setup,
  until,
} from "./support/index.ts";
import { startNodes } from "./support/nodes.ts";
import { csvOf, findingsOf, jsonLinesOf, reconcile, sendFile } from "./support/reconcile.ts";
import { sharedRedisUrl } from "./support/redis.ts";

const daily = { unit: "tokens", per: "day", limit: 10_000_000 };
const row = (request_id, input_tokens = 900, output_tokens = 100) => ({
  request_id,
  input_tokens,
  output_tokens,
});

async function setupLog(t, { config, fields = { limits: [daily] } } = {}) {
  const { weir, clock } = await setup(t, { now: NOON, config });
  const key = await weir.makeKey(fields);
  const used = async (where) => (await weir.limit(key, where)).used;
  return { weir, clock, key, used, meter: meterFor(weir, key) };
}

/** A day's calls, of which about `share` have a fault planted. Gives the true log. */
async function plantDay({ weir, clock, key }, share) {
  let seed = 7;
  const random = (below) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % below;
  };
  const twinKey = await weir.makeKey();
  const [log, settles, planted] = [[], [], []];
  const calls = 600;
  for (let i = 0; i < calls; i++) {
    const time = clock.iso((i - calls) * MINUTE);
    const truth = { ...row(`r-${i}`, 100 + random(5000), 1 + random(500)), model: MODEL, time };
    const isInside = i > 0 && i < calls - 1;
    const faults = ["missing", "unlogged", "duplicate", "miscounted", "mispriced"];
    const fault = isInside && random(100) < share * 100 ? faults[random(faults.length)] : null;
    const charged = { ...truth, key };
    if (fault === "miscounted") charged.input_tokens += random(2) ? 1 : -1;
    if (fault === "mispriced") truth.model = "cheap";
    if (fault !== "missing") settles.push(charged);
    if (fault === "duplicate") settles.push({ ...charged, key: twinKey });
    if (fault !== "unlogged") log.push(truth);
    if (fault) planted.push(`${fault} r-${i}`);
  }
  ok(await weir.post("/meter/settle", settles));
  return { log, planted: planted.sort() };
}

const twoModels = (provider) => ({
  model_list: [
    deployment(provider, MODEL, PRICES),
    deployment(provider, "cheap", {
      model: "openai/small",
      input_cost_per_token: 0.0000001,
      output_cost_per_token: 0.0000002,
    }),
  ],
});

test("a clean day has no findings, in either format or inside", async (t) => {
  const day = await setupLog(t, { config: twoModels });
  const { log } = await plantDay(day, 0);

  for (const file of [csvOf(log), jsonLinesOf(log), undefined]) {
    const report = await reconcile(day.weir, file);
    assertHas(report, { clean: true, alerted: false, findings: [], notes: [] });
    assert.equal(report.checked.entries, 600);
  }
});

test("every planted error is found, alerted once, and put right by one booking", async (t) => {
  const day = await setupLog(t, { config: twoModels });
  const { weir, clock } = day;
  const { log, planted } = await plantDay(day, 0.15);
  const before = await day.used();

  for (const file of [csvOf(log), csvOf(log), jsonLinesOf(log)]) {
    assert.deepEqual(findingsOf(await reconcile(weir, file)), planted);
  }
  assert.equal(await day.used(), before);
  const alerts = ok(await weir.get("/alerts")).data;
  assert.deepEqual(
    alerts.map((alert) => alert.type),
    ["reconciliation"],
  );

  const all = `apply=true&undercharges=true&complete=true&from=${clock.iso(-DAY)}&to=${clock.iso()}`;
  await reconcile(weir, csvOf(log), all);
  const again = await reconcile(weir, csvOf(log), all);

  const missing = planted.filter((each) => each.startsWith("missing"));
  assert.deepEqual(findingsOf(again), missing);
  assert.equal(again.booked.count, 0);
  const charged = log.filter(({ request_id }) => !missing.includes(`missing ${request_id}`));
  const tokens = charged.reduce((sum, call) => sum + call.input_tokens + call.output_tokens, 0);
  assert.equal(await day.used(), tokens);
  await weir.restart();
  assert.equal(await day.used(), tokens);
  assertHas(await reconcile(weir), { findings: [] });
});

test("an overcharge is booked once by concurrent loads, an undercharge only if asked", async (t) => {
  const { weir, key, used, meter } = await setupLog(t);
  const over = ok(await meter.settle("over", { input_tokens: 1300 }));
  await meter.settle("under", { input_tokens: 800 });
  const file = csvOf([row("over"), row("under")]);

  const reports = await parallel(6, () => reconcile(weir, file, "apply=true"));

  assert.deepEqual(reports.map((report) => report.booked.tokens).sort(), [-400, 0, 0, 0, 0, 0]);
  assert.equal(await used(), 1900);
  const correction = (await weir.spendLogs(key)).find((each) => each.outcome === "correction");
  assertHas(correction, { prompt_tokens: -400, spend: -0.0004, amends: over.entry_id });
  assert.match(correction.reason, /^miscounted: .*1300.*900/);
  assert.equal(ok(await weir.get(`/key/info?key=${key}`)).info.spend, 0.0021);
  assertHas(ok(await weir.get("/v1/usage/history", key)).data[0], { requests: 2, tokens: 1900 });

  const asked = await reconcile(weir, file, "apply=true&undercharges=true");
  assertHas(asked.booked, { count: 1, tokens: 100, usd: 0.0001 });
  assert.equal(await used(), 2000);
});

test("releasing a corrected call refunds what is left of it", async (t) => {
  const { weir, used, meter } = await setupLog(t);
  await meter.settle("kept");
  await meter.settle("r", { input_tokens: 5000 });
  const file = csvOf([row("kept"), row("r")]);
  await reconcile(weir, file, "apply=true");

  assertHas(ok(await meter.release("r")), { status: "refunded", cost: -0.0011 });

  assert.equal(await used(), 1000);
  assertHas(await reconcile(weir, file, "apply=true&undercharges=true"), { clean: true });
});

test("a correction puts grants, cached discounts and session quotas right", async (t) => {
  const limits = [
    { ...daily, limit: 1000 },
    { unit: "tokens", per: "week", limit: 100_000, scope: "session" },
  ];
  const fields = { limits, cached_token_weight: 0.5 };
  const { weir, clock, key, meter } = await setupLog(t, { fields });
  const grant = { id: "g", key, unit: "tokens", amount: 5000, expires_at: clock.iso(3 * DAY) };
  ok(await weir.post("/grants", grant));
  await meter.settle("r", { input_tokens: 4000, cached_tokens: 2000, session_id: "s" });
  const logged = (input) => csvOf([{ ...row("r", input), cached_tokens: 400 }]);
  const sessionUse = async () => {
    const usage = ok(await weir.get("/v1/usage?session=s", key));
    return usage.limits.find((limit) => limit.per === "week").used;
  };

  await reconcile(weir, logged(1400), "apply=true");
  assertHas(await weir.limit(key, { per: "day" }), { used: 1300, remaining: 4700 });
  await reconcile(weir, logged(1500), "apply=true&undercharges=true");
  assert.equal(await sessionUse(), 1400);
  assertHas(await reconcile(weir), { findings: [] });

  clock.advance(DAY);
  await weir.restart();
  assertHas(await weir.limit(key, { per: "day" }), { used: 0, granted: 4600 });
  assert.equal(await sessionUse(), 1400);
});

test("proxied calls are matched by the gateway's id or the provider's", async (t) => {
  const { weir, key } = await setupLog(t);
  await parallel(3, async () => assertServed(await weir.chat(key)));
  const entries = await weir.spendLogs(key);

  for (const id of ["request_id", "provider_id"]) {
    const log = entries.map((entry, index) => ({
      ...row(entry[id], 10, index === 1 ? 4 : 10),
      model: "gpt-4o-mini-2024-07-18",
    }));
    const report = await reconcile(weir, jsonLinesOf(log));
    assert.deepEqual(findingsOf(report), [`miscounted ${entries[1][id]}`]);
    assertHas(report.findings[0], { line: 2, bookable: true });
  }
});

test("two keys may use one request id, and a doubtful pairing is never booked", async (t) => {
  const { weir, meter } = await setupLog(t);
  await meter.settle("r", { input_tokens: 500 });
  await meterFor(weir, await weir.makeKey()).settle("r", { input_tokens: 700 });

  assertHas(await reconcile(weir, csvOf([row("r", 700), row("r", 500)])), { clean: true });
  const doubtful = await reconcile(weir, csvOf([row("r", 1), row("r", 2)]), "apply=true");
  assertHas(doubtful.counts, { miscounted: 2 });
  assert.equal(doubtful.booked.count, 0);

  const twice = await reconcile(weir, csvOf([row("r", 700), row("r", 500), row("r", 500)]));
  assertHas(twice.findings[0], { kind: "duplicate", line: 4, bookable: false });
});

test("calls beyond a log's ends are noted, and are findings only within from and to", async (t) => {
  const { weir, clock, meter } = await setupLog(t);
  await meter.settle("logged");
  clock.advance(SECOND);
  await meter.settle("later");
  const file = csvOf([row("logged")]);

  const report = await reconcile(weir, file);
  assert.equal(report.clean, true);
  assert.match(report.notes[0], /just before or after/);
  const ranged = await reconcile(weir, file, `apply=true&from=${NOON}&to=${clock.iso(HOUR)}`);
  assert.deepEqual(findingsOf(ranged), ["unlogged later"]);
  assert.equal(ranged.booked.count, 0);
});

test("a difference within the tolerance is reported without an alert", async (t) => {
  const { weir, meter } = await setupLog(t, {
    config: { reconciliation: { tolerance_percent: 2 } },
  });
  await meter.settle("r");

  assertHas(await reconcile(weir, csvOf([row("r", 890)])), { clean: false, alerted: false });
  assertHas(await reconcile(weir, csvOf([row("r", 870)])), { alerted: true });
});

test("a broken file names its line and books nothing", async (t) => {
  const { weir, key, used, meter } = await setupLog(t);
  await meter.settle("r", { input_tokens: 5000 });
  const filler = Array.from({ length: 40_000 }, (_, index) => row(`filler-${index}`));
  const broken = [
    [csvOf([row("r"), row("s", "many"), ...filler]), /^Line 3: input_tokens "many"/],
    [`${jsonLinesOf([row("r"), ...filler])}{"request_id": "s", "inp`, /^Line 40002: /],
    [csvOf([{ ...row("r"), time: "01/02/2027" }]), /^Line 2: .*ambiguous.*date_order/],
    ["request_id,input_tokens\nr,900\n", /^Line 1: the header has no output_tokens/],
    ["", /empty/],
  ];

  for (const [file, message] of broken) {
    assert.match(assertError(await sendFile(weir, file, "apply=true"), 400), message);
  }
  assertError(await sendFile(weir, csvOf([row("r")]), "aply=true"), 400);
  assertError(await weir.post("/reconcile?apply=true", csvOf([row("r")]), key), 403);
  assert.equal(await used(), 5100);
});

test("a date that can be read in one order alone settles it for later rows", async (t) => {
  const { weir } = await setupLog(t);
  const logOf = (...times) => csvOf(times.map((time, index) => ({ ...row(`r-${index}`), time })));
  const lastTime = async (...times) => (await reconcile(weir, logOf(...times))).findings[1].time;

  assert.equal(await lastTime("31/12/2026", "02/01/2027"), "2027-01-02T00:00:00Z");
  assert.equal(await lastTime("12/31/2026 09:00", "1/2/2027 09:00"), "2027-01-02T09:00:00Z");
  for (const times of [
    ["31/12/2026", "12/31/2026"],
    ["01/01/2027", "02/01/2027"],
    ["2026-12-31", "02/01/2027"],
  ]) {
    assert.match(assertError(await sendFile(weir, logOf(...times)), 400), /^Line 3: time /);
  }
});

test("a run in the background can be followed, and its report outlives a restart", async (t) => {
  const { weir, meter } = await setupLog(t);
  await meter.settle("r");

  const begun = await sendFile(
    weir,
    csvOf([row("r"), row("s"), row("u")]),
    "background=true&limit=1",
  );
  assert.equal(begun.status, 202);
  const follow = async () => ok(await weir.get(`/reconcile/${begun.body.id}`));
  await until(async () => (await follow()).state === "done");
  await weir.restart("SIGKILL");

  const { findings, ...summary } = await follow();
  assertHas(summary, { source: "request_log", findings_omitted: 1 });
  assertHas(findings[0], { kind: "missing", line: 3 });
  assert.deepEqual(ok(await weir.get("/reconcile")).data, [summary]);
  assertError(await weir.get("/reconcile/rec_0"), 404);
});

test("after kill -9 in the middle of booking, a second load books only the rest", async (t) => {
  const { weir, used, meter } = await setupLog(t);
  const log = Array.from({ length: 3000 }, (_, index) => row(`r-${index}`, 800));
  for (let first = 0; first < log.length; first += 1000) {
    const batch = log.slice(first, first + 1000);
    const settles = batch.map(({ request_id }) => meter.settlement(request_id));
    ok(await weir.post("/meter/settle", settles));
  }
  await sendFile(weir, csvOf(log), "apply=true&background=true");
  await until(async () => (await used()) < 3000 * 1000);
  await weir.restart("SIGKILL");
  const left = (await used()) - 3000 * 900;
  t.diagnostic(`${left / 100} of 3000 were left to book`);

  assert.equal((await reconcile(weir, csvOf(log), "apply=true")).booked.tokens + left, 0);
  assert.equal(await used(), 3000 * 900);
});

test("a file that three nodes load at once is booked once", async (t) => {
  const { nodes, makeKey } = await startNodes(t, { env: { REDIS_URL: await sharedRedisUrl() } });
  const key = await makeKey({ limits: [{ ...daily, per: "total" }] });
  const log = Array.from({ length: 200 }, (_, index) => row(`r-${index}`, 800));
  const { settlement } = meterFor(nodes[0], key);
  const settles = log.map(({ request_id }) => settlement(request_id));
  ok(await nodes[0].post("/meter/settle", settles));

  const reports = await parallel(3, (index) => reconcile(nodes[index], csvOf(log), "apply=true"));

  assert.equal(reports[0].booked.count + reports[1].booked.count + reports[2].booked.count, 200);
  assert.equal((await nodes[1].limit(key)).used, 200 * 900);
  assert.deepEqual(ok(await nodes[2].get(`/reconcile/${reports[0].id}`)), reports[0]);
  assertHas(await reconcile(nodes[2]), { findings: [] });
});
