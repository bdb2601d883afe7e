import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertHas,
  assertServed,
  meterFor,
  NOON,
  ok,
  promptOf,
  runWeir,
  scratchDir,
  setup,
  writeConfig,
} from "./support/index.ts";
import { reconcile } from "./support/reconcile.ts";

const START = Date.parse(NOON);
const at = (seconds) => new Date(START + seconds * 1000).toISOString();
const daily = (limit, more = {}) => ({ limits: [{ unit: "tokens", per: "day", limit, ...more }] });

function fileOf(text, name = "calls.csv") {
  const file = join(scratchDir(), name);
  writeFileSync(file, text);
  return file;
}

const onTrace = (plan, text, ...args) =>
  runWeir(["simulate", "--plan", writeConfig(plan), fileOf(text), ...args]);

async function reportOn(plan, text, ...args) {
  const run = await onTrace(plan, text, "--json", ...args);
  assert.equal(run.exit, 0, run.output);
  return JSON.parse(run.stdout);
}

const csv = (columns, rows) =>
  [
    `time,input_tokens,output_tokens${columns}`,
    ...rows.map(([s, ...rest]) => [at(s), ...rest]),
  ].join("\n");

test("the ledger of an unlimited key predicts what a limited one is refused", async (t) => {
  const tight = {
    limits: [
      { unit: "requests", per: "minute", limit: 6 },
      { unit: "tokens", per: "10s", limit: 400, algorithm: "sliding_window" },
      { unit: "usd", per: "day", limit: 0.006 },
    ],
  };
  const { weir, clock } = await setup(t, { now: NOON, config: { plans: { tight } } });
  const [free, limited] = [await weir.makeKey(), await weir.makeKey({ plan: "tight" })];
  const refused = {};
  for (let i = 0; i < 90; i++) {
    const call = { max_tokens: 20, mock: { outputTokens: 20 } };
    call.messages = promptOf(40 + ((i * 37) % 150));
    assertServed(await weir.chat(free, call));
    const code = (await weir.chat(limited, call)).body.error?.code;
    if (code) refused[code] = (refused[code] ?? 0) + 1;
    clock.advance(1000 * ((i * 7) % 11));
  }

  const report = ok(await weir.post("/simulate", { plan: "tight", key: free, max_tokens: 20 }));

  const predicted = {};
  for (const { code, calls } of report.limits) predicted[code] = (predicted[code] ?? 0) + calls;
  assert.deepEqual(predicted, refused);
  assert.ok(refused.rate_limit_exceeded > 5 && refused.insufficient_quota > 5);
  const used = await weir.limit(limited, { unit: "usd" });
  assertHas(report, { plan: "tight", calls: 90 });
  assert.equal(report.served.usd, used.used);
});

/** Ada and Bob, on the plan `free`, and Eve on none, each use 1,000 tokens an hour from noon. */
async function setupUsers(t) {
  const { weir, clock } = await setup(t, { now: NOON, config: { plans: { free: {} } } });
  const users = { ada: { plan: "free" }, bob: { plan: "free", ...daily(4000) }, eve: {} };
  const meters = {};
  for (const [user_id, fields] of Object.entries(users)) {
    const { key } = ok(await weir.post("/user/new", { user_id, ...fields }));
    meters[user_id] = meterFor(weir, key);
  }
  for (let hour = 0; hour < 5; hour++) {
    for (const meter of Object.values(meters)) ok(await meter.settle(`r-${hour}`));
    clock.advance(3_600_000);
  }
  const simulate = async (body) => ok(await weir.post("/simulate", { plan: daily(2000), ...body }));
  return { weir, meters, simulate };
}

test("it says who is refused, by what and when, and owners keep their own limits", async (t) => {
  const { weir, simulate } = await setupUsers(t);
  const before = await weir.spendLogs();

  const report = await simulate({ on_plan: "free" });

  assertHas(report, { calls: 10, refused: 4, skipped: 5, owners_total: 2, owners_refused: 2 });
  const summary = ({ scope, id, refused, limits: [{ limit, first_at }] }) =>
    `${scope} ${id} ${refused} ${limit} ${first_at}`;
  assert.deepEqual(report.owners.map(summary), [
    "user ada 3 2000 tokens per day 2027-01-13T14:00:00Z",
    "user bob 1 4000 tokens per day 2027-01-13T16:00:00Z",
  ]);
  assert.deepEqual(
    report.timeline.map((step) => step.refused),
    [0, 0, 1, 1, 2],
  );
  assertHas(await simulate({}), { calls: 15, refused: 7, skipped: 0 });
  assertHas(await simulate({ scope: "team" }), { calls: 0, skipped: 15, first_at: null });
  assert.deepEqual(await weir.spendLogs(), before);
});

test("a quota starts with its window's earlier use, and refunded calls are left out", async (t) => {
  const { meters, simulate } = await setupUsers(t);

  assertHas(await simulate({ user_id: "eve", from: at(3700) }), { calls: 3, refused: 3 });
  assertHas(await simulate({ user_id: "eve", from: at(1800), to: at(7201) }), {
    calls: 2,
    refused: 1,
  });
  ok(await meters.eve.release("r-0"));
  assertHas(await simulate({ user_id: "eve" }), { calls: 4, refused: 2 });
  const tokyo = { ...daily(2000), timezone: "Asia/Tokyo" };
  assertHas(await simulate({ user_id: "eve", plan: tokyo }), { calls: 4, refused: 0 });
});

test("calls are replayed as reconciliation has corrected them", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const meter = meterFor(weir, await weir.makeKey());
  ok(await meter.settle("miscounted", { input_tokens: 90_000, time: at(-60) }));
  ok(await meter.settle("never-served", { time: at(-50) }));
  const log = "request_id,input_tokens,output_tokens\nmiscounted,900,100\n";
  await reconcile(weir, log, `apply=true&complete=true&from=${at(-100)}&to=${at(0)}`);

  const report = ok(await weir.post("/simulate", { plan: daily(50_000) }));
  assertHas(report, { calls: 1, refused: 0, offered: { tokens: 1000, usd: 0.0011 } });
});

test("the command replays the ledger, and takes a named plan for a trace", async (t) => {
  const { weir } = await setupUsers(t);
  const run = (...args) =>
    runWeir(["simulate", "--url", weir.url, "--api-key", weir.masterKey, ...args]);
  ok(await weir.post("/plans", { name: "one", rpm_limit: 1 }));
  const yaml = writeConfig("limits:\n  - {unit: tokens, per: day, limit: 2_000}\n");

  const { stdout } = await run("--plan", yaml, "--user", "ada");
  const traced = await run(
    "--plan",
    "one",
    "--json",
    fileOf(
      csv("", [
        [0, 1, 1],
        [1, 1, 1],
      ]),
    ),
  );

  assert.match(stdout, /Refused +3 \(60\.0%\)/);
  assert.match(stdout, /user ada +5 +3 +0 +0 +2000 tokens per day +2027-01-13 14:00/);
  assertHas(JSON.parse(traced.stdout), { plan: "one", calls: 2, refused: 1 });
  assert.equal((await run("--plan", "none")).exit, 5);
  ok(await meterFor(weir, await weir.makeKey({ key_alias: "bot" })).settle("r"));
  const byAlias = await run("--plan", "one", "--key", "bot", "--json");
  assertHas(JSON.parse(byAlias.stdout), { calls: 1 });
});

test("the route takes a trace, spend logs among them, and refuses what is wrong", async (t) => {
  const { weir } = await setupUsers(t);
  const trace = (await weir.spendLogs()).map((row) => JSON.stringify(row)).join("\n");

  const report = ok(await weir.post("/simulate", { plan: daily(2000), trace, scope: "user" }));

  assertHas(report, { calls: 15, refused: 9, owners_refused: 3 });
  const wrong = [
    [{}, 400, /plan is required/],
    [{ plan: { rpm_limt: 1 } }, 400, /plan\.rpm_limt .* rpm_limit/],
    [{ plan: {}, from: NOON, to: NOON }, 400, /from must be before to/],
    [{ plan: {}, on_plan: "fre" }, 404, /no plan named 'fre'/],
    [{ plan: {}, user_id: "nobody" }, 404, /no user named/],
    [{ plan: {}, trace, user_id: "ada" }, 400, /user_id/],
  ];
  for (const [body, status, message] of wrong) {
    const reply = await weir.post("/simulate", body);
    assert.equal(reply.status, status);
    assert.match(reply.body.error.message, message);
  }
  assert.equal((await weir.post("/simulate", { plan: {} }, await weir.makeKey())).status, 403);
});

test("Azure's and Mooncake's formats are read as they are, with no gateway", async () => {
  const azure = ["TIMESTAMP,ContextTokens,GeneratedTokens"];
  const mooncake = [];
  for (const second of [10, 40, 70]) {
    azure.push(`${at(second).replace("T", " ").replace("Z", "0000")},300,40`);
    const row = {
      timestamp: second * 1000,
      input_length: 300,
      output_length: 40,
      hash_ids: [0, 1],
    };
    mooncake.push(JSON.stringify(row));
  }
  for (const [lines, first_at] of [
    [azure, "2027-01-13T12:00:40Z"],
    [mooncake, "1970-01-01T00:00:40Z"],
  ]) {
    const report = await reportOn({ rpm_limit: 1 }, lines.join("\r\n"));
    assertHas(report, { calls: 3, refused: 1, served: { tokens: 680, usd: 0 } });
    assertHas(report.limits[0], { code: "rate_limit_exceeded", first_at });
  }
});

test("calls wait behind holds, are cut to what a quota affords, and overlap", async () => {
  const two = (duration) =>
    csv(",duration_ms", [
      [0, 100, 100, duration],
      [1, 100, 100, duration],
    ]);

  assertHas(await reportOn(daily(5000), two(10_000)), { refused: 0, delayed: 1 });
  assertHas(await reportOn(daily(5000), two(60_000)), { refused: 1, delayed: 0 });
  assertHas(await reportOn(daily(5000), two(60_000), "--max-tokens", "500"), {
    refused: 0,
    delayed: 0,
  });
  assertHas(await reportOn(daily(350), two(10)), { shortened: 1, served: { tokens: 350, usd: 0 } });
  assertHas(await reportOn({ max_output_tokens: 30 }, two(10)), {
    shortened: 2,
    served: { tokens: 260, usd: 0 },
  });
  assertHas(await reportOn({ max_parallel_requests: 1 }, two(1001)), { refused: 1 });
  assertHas(await reportOn({ max_parallel_requests: 1 }, two(1000)), { refused: 0 });
});

test("models, prices, sessions, cached tokens and soft limits count as on a gateway", async () => {
  const rows = [0, 10, 20].map((second, i) => [
    second,
    1000,
    0,
    "sk-secret",
    i < 2 ? "a" : "b",
    1000,
  ]);
  const trace = csv(",key,session_id,cached_tokens", rows);

  const sessions = await reportOn(daily(1500, { scope: "session" }), trace);
  const soft = await reportOn(daily(1500, { mode: "soft" }), trace);
  const priced = await reportOn({ max_budget: 1 }, trace, "--model", "gpt-4o-mini");
  const barred = await reportOn({ models: ["gpt-4o"] }, trace, "--model", "o3");

  assertHas(sessions, { refused: 1 });
  assert.match(sessions.owners[0].id, /^[0-9a-f]{64}$/);
  assertHas(soft, { refused: 0 });
  assertHas(soft.limits[0], { mode: "soft", calls: 2 });
  assertHas(priced, { served: { tokens: 3000, usd: 0.000225 } });
  assertHas(barred.limits[0], { code: "model_not_allowed", calls: 3 });
  assertHas(await reportOn({ ...daily(1500), cached_token_weight: 0.1 }, trace), { refused: 0 });
});

test("a trace that is broken or ambiguous is refused, with its line", async () => {
  const offsets = "time,input_tokens,output_tokens\n0,1,1\n30,1,1\n";
  const wrong = [
    [
      {},
      csv("", [
        [0, 1, 1],
        [1, "many", 1],
      ]),
      /calls\.csv: Line 3: input_tokens "many"/,
    ],
    [{}, "time,input_tokens\n", /output_tokens/],
    [{}, offsets, /Line 2: .* give the time unit/],
    [{ max_budget: 1 }, csv("", [[0, 1, 1]]), /model is needed/],
    [{ limits: [{ unit: "token" }] }, offsets, /config\.yaml: plan\.limits\[0\]\.unit/],
  ];
  for (const [plan, text, message] of wrong) {
    const run = await onTrace(plan, text);
    assert.equal(run.exit, 1);
    assert.match(run.stderr, message);
  }
  assertHas(await reportOn({}, offsets, "--time-unit", "s"), { last_at: "1970-01-01T00:00:30Z" });
  assert.equal((await onTrace({}, offsets, "--user", "ada")).exit, 2);
});
