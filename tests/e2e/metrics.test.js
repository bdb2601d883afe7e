import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import {
  assertError,
  assertServed,
  deployment,
  MODEL,
  meterFor,
  NOON,
  ok,
  PRICES,
  parallel,
  serial,
  setup,
  until,
  writeConfig,
} from "./support/index.ts";

const RULES = "packaging/monitoring/alerts.yaml";
const DASHBOARD = "packaging/monitoring/grafana.json";

const promtool = (args, input) => execFileSync("promtool", args, { input, stdio: "pipe" });

/** The text, and the sum of a metric's samples that have all the labels given. */
async function scrape(weir) {
  const { text } = await weir.get("/metrics");
  const samples = [...text.matchAll(/^(\w+)(\{.*\})? (\S+)$/gm)];
  const sum = (name, ...labels) =>
    samples
      .filter((sample) => sample[1] === name && labels.every((label) => sample[2]?.includes(label)))
      .reduce((total, sample) => total + Number(sample[3]), 0);
  return { text, sum, names: new Set(samples.map((sample) => sample[1])), size: samples.length };
}

/** A call is counted just after its reply has gone out. */
async function scrapeAfter(weir, calls) {
  await until(async () => (await scrape(weir)).sum("weir_requests_total") >= calls);
  return scrape(weir);
}

test("calls on every loop, metered ones too, add up to the ledger", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON });
  const key = await weir.makeKey();
  const meter = meterFor(weir, key);
  await parallel(40, (index) =>
    weir.chat(key, { stream: index % 4 === 0, mock: { cachedTokens: 4 } }),
  );
  await serial(2, () => meter.settle("r-1"));
  ok(await meter.settle("r-2"));
  ok(await meter.release("r-2"));

  const { sum } = await scrapeAfter(weir, 40);

  const model = `model="${MODEL}"`;
  const spend = (await weir.spendLogs()).reduce((total, row) => total + row.spend, 0);
  const net = sum("weir_cost_dollars_total") - sum("weir_adjusted_dollars_total", '"credited"');
  assert.equal(Math.round(net * 1e9), Math.round(spend * 1e9));
  assert.equal(sum("weir_tokens_total", model), provider.tokens);
  assert.equal(sum("weir_tokens_total", '"metered"'), 2000);
  assert.equal(sum("weir_token_parts_total", '"cached"'), 160);
  assert.equal(sum("gen_ai_client_token_usage_sum", model, '"output"'), provider.outputTokens);
  assert.equal(sum("weir_requests_total", '"success"'), 40);
  assert.equal(sum("weir_ledger_entries_total"), 43);
  assert.equal(sum("gen_ai_server_time_to_first_token_seconds_count", '"chat"', '"openai"'), 10);
});

test("the time to the first token and the whole duration are measured apart", async (t) => {
  const { weir, provider, clock } = await setup(t, { now: NOON });
  const call = weir.beginChat(weir.masterKey, { stream: true, mock: { hold: 2 } });
  await call.untilEvents(1);
  await provider.untilHeld(1);
  clock.advance(3000);
  provider.release();
  await call.done;

  const { sum } = await scrapeAfter(weir, 1);

  const duration = "gen_ai_server_request_duration_seconds";
  assert.equal(sum(`${duration}_sum`), 3);
  assert.deepEqual(
    [sum(`${duration}_bucket`, '"2.56"'), sum(`${duration}_bucket`, '"5.12"')],
    [0, 1],
  );
  assert.equal(sum("gen_ai_server_time_to_first_token_seconds_bucket", '"0.001"'), 1);
});

test("refusals count by cause, and a provider's faults apart from a caller's", async (t) => {
  const router_settings = { num_retries: 0, allowed_fails: 1 };
  const { weir } = await setup(t, { now: NOON, config: { router_settings } });
  const key = await weir.makeKey({ rpm_limit: 1 });
  await serial(21, () => weir.chat(key));
  await weir.chat("sk-wrong");
  for (const status of [400, 500, 401]) await weir.chat(weir.masterKey, { mock: { status } });

  const { sum } = await scrapeAfter(weir, 4);

  assert.equal(sum("weir_refusals_total", '"rate_limit_exceeded"', '"normal"'), 20);
  assert.equal(sum("weir_refusals_total", '"invalid_api_key"'), 1);
  assert.deepEqual(
    ["success", "rejected", "failed"].map((outcome) => sum("weir_requests_total", `"${outcome}"`)),
    [1, 1, 2],
  );
  assert.deepEqual(
    ["failed", "account"].map((kind) => sum("weir_failed_attempts_total", `"${kind}"`)),
    [1, 1],
  );
  assert.equal(sum("weir_deployment_state", '"failing"'), 1);
  const health = ok(await weir.get("/health"));
  assert.deepEqual([health.healthy_count, health.unhealthy_count], [0, 1]);
});

test("no name that a caller chooses becomes a label", async (t) => {
  const { weir } = await setup(t, {
    config: (mock) => ({
      model_list: [
        deployment(mock, "any/*", { model: "openai/*", ...PRICES }),
        deployment(mock, 'a"b\\c'),
      ],
    }),
  });
  const key = await weir.makeKey({ key_alias: "chosen" });
  const send = async (index) => {
    const name = `chosen-${index}"} 1`;
    assertServed(
      await weir.chat(key, { model: `any/${name}`, user: name }, { "x-session-id": name }),
    );
    assertError(await weir.chat(key, { model: name }), 404);
    ok(await meterFor(weir, key).settle(name, { model: name }));
  };
  await send(0);
  const before = await scrape(weir);

  await parallel(30, (index) => send(index + 1));

  const after = await scrape(weir);
  assert.equal(after.size, before.size);
  assert.doesNotMatch(after.text, /chosen/);
  assert.equal(after.sum("weir_requests_total", '"any/*"'), 31);
  promtool(["check", "metrics"], after.text);
});

test("metrics and load need an operator's key", async (t) => {
  const { weir } = await setup(t);
  const [caller, reader] = [await weir.makeKey(), await weir.makeKey({ role: "read_only" })];

  for (const path of ["/metrics", "/load"]) {
    assertError(await weir.request("GET", path), 401);
    assertError(await weir.get(path, caller), 403);
    assertServed(await weir.get(path, reader));
  }
});

test("promtool accepts the rules and the dashboard's queries, and their metrics exist", async (t) => {
  const { weir } = await setup(t);
  await weir.chat(weir.masterKey, { stream: true });
  const { names, text } = await scrapeAfter(weir, 1);
  const { panels } = JSON.parse(readFileSync(DASHBOARD, "utf8"));
  const rules = panels.map(({ id, targets }) => ({
    record: `panel_${id}`,
    expr: targets[0].expr.replaceAll("$__rate_interval", "1m"),
  }));

  promtool(["check", "metrics"], text);
  promtool(["check", "rules", RULES, writeConfig({ groups: [{ name: "dashboard", rules }] })]);

  const sources = [RULES, DASHBOARD].map((file) => readFileSync(file, "utf8")).join("");
  for (const name of sources.match(/\b(weir|gen_ai|process)_\w+/g)) {
    assert.ok(names.has(name), `${name} is not a metric`);
  }
  const manual = readFileSync("docs/monitoring.md", "utf8");
  for (const [, name] of text.matchAll(/^# TYPE (\w+)/gm)) {
    assert.ok(manual.includes(`\`${name}\``), `${name} is not in docs/monitoring.md`);
  }
});
