import assert from "node:assert/strict";
import { test } from "node:test";
import { assertHas, deployment, meterFor, NOON, ok, setup } from "./support/index.ts";
import { csvOf, findingsOf, reconcile } from "./support/reconcile.ts";

const config = (provider) => ({
  model_list: [
    deployment(provider, "gpt"),
    deployment(provider, "claude", { model: "anthropic/claude-sonnet-4-5" }),
  ],
});

/** On each of the 10th and the 12th, two calls to each model, half an hour past ten and eleven. */
async function setupDays(t) {
  const { weir, clock } = await setup(t, { now: NOON, config });
  const meter = meterFor(weir, await weir.makeKey());
  for (const model of ["gpt", "claude"]) {
    for (const hour of ["10T10", "10T11", "12T10", "12T11"]) {
      const time = `2027-01-${hour}:30:00Z`;
      ok(await meter.settle(model + hour, { model, time, cached_tokens: 300 }));
    }
  }
  return { weir, clock, meter };
}

function openAiDay(day, fields = {}) {
  const start_time = Date.UTC(2027, 0, day) / 1000;
  return {
    start_time,
    end_time: start_time + 86_400,
    num_model_requests: "2.0",
    model: "gpt-4o-mini-2024-07-18",
    batch: "False",
    input_tokens: "1800.0",
    output_tokens: "200.0",
    input_cached_tokens: "600.0",
    ...fields,
  };
}

function idleDay(day) {
  const { start_time, end_time } = openAiDay(day);
  return { start_time, end_time };
}

const anthropicRow = (usage_date_utc, calls, fields = {}) => ({
  usage_date_utc,
  model_version: "claude-sonnet-4-5-20250929",
  context_window: "≤ 200k",
  usage_input_tokens_no_cache: 600 * calls,
  usage_input_tokens_cache_write_5m: 0,
  usage_input_tokens_cache_write_1h: 0,
  usage_input_tokens_cache_read: 300 * calls,
  usage_output_tokens: 100 * calls,
  ...fields,
});

const kindsByTime = async (weir, rows) => findingsOf(await reconcile(weir, csvOf(rows)), "time");

test("OpenAI's export is compared by period and model, without its batch use", async (t) => {
  const { weir } = await setupDays(t);
  const clean = [openAiDay(10), idleDay(11), openAiDay(12), openAiDay(12, { batch: "True" })];
  const report = await reconcile(weir, csvOf(clean));
  assertHas(report, { source: "openai_export", clean: true });
  assert.equal(report.checked.entries, 4);

  const wrong = [openAiDay(10, { input_cached_tokens: 700 }), openAiDay(11), idleDay(12)];
  assert.deepEqual(await kindsByTime(weir, wrong), [
    "miscounted 2027-01-10T00:00:00Z",
    "missing 2027-01-11T00:00:00Z",
    "unlogged 2027-01-12T00:00:00Z",
  ]);
  const applied = await reconcile(weir, csvOf(wrong), "apply=true");
  assert.equal(applied.booked.count, 0);
  assert.match(applied.notes.join(), /per-request log/);
});

test("Anthropic's export is compared by day or by hour", async (t) => {
  const { weir } = await setupDays(t);
  const byDay = [anthropicRow("2027-01-10", 2), anthropicRow("2027-01-12", 2)];
  assertHas(await reconcile(weir, csvOf(byDay)), { source: "anthropic_export", clean: true });

  const byHour = [
    anthropicRow("2027-01-10 10:00", 1),
    anthropicRow("2027-01-10 11:00", 1, { usage_output_tokens: 60 }),
    anthropicRow("2027-01-12 10:00", 1),
  ];
  const report = await reconcile(weir, csvOf(byHour));
  assert.deepEqual(findingsOf(report, "line"), ["miscounted 3"]);
  assertHas(report.overcharged, { tokens: 40, usd: 0.0006 });
});

test("a call that runs past midnight may be on either day's bill", async (t) => {
  const { weir, clock } = await setup(t, { now: "2027-01-13T23:59:00Z", config });
  const meter = meterFor(weir, await weir.makeKey());
  ok(await meter.reserve("r", { model: "gpt" }));
  clock.set("2027-01-14T00:01:00Z");
  ok(await meter.settle("r", { model: "gpt" }));
  const one = {
    num_model_requests: 1,
    input_tokens: 900,
    output_tokens: 100,
    input_cached_tokens: 0,
  };

  assert.deepEqual(await kindsByTime(weir, [openAiDay(13, one), idleDay(14)]), []);
  assert.deepEqual(await kindsByTime(weir, [openAiDay(14, one), idleDay(13)]), []);
});
