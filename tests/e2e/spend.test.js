import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertSameTime,
  assertServed,
  DAY,
  MODEL,
  meterFor,
  NOON,
  ok,
  PROVIDER_KEY,
  setup,
} from "./support/index.ts";

test("a row has LiteLLM's fields and weir's", async (t) => {
  const { weir } = await setup(t, { now: NOON, config: { plans: { pro: {} } } });
  ok(await weir.post("/team/new", { team_id: "t" }));
  const { key, token } = ok(
    await weir.post("/key/generate", { user_id: "u", team_id: "t", plan: "pro" }),
  );
  const reply = await weir.chat(key, { user: 'c"\n' }, { "x-session-id": "s" });
  const id = reply.headers["x-request-id"];
  const [row] = ok(await weir.get(`/spend/logs?request_id=${id}`));
  assertHas(row, {
    request_id: id,
    api_key: token,
    user: "u",
    team_id: "t",
    end_user: 'c"\n',
    session_id: "s",
    model: MODEL,
    prompt_tokens: 10,
    completion_tokens: 10,
    total_tokens: 20,
    spend: 0.00003,
    status: "success",
    outcome: "success",
    estimated: false,
    plan: "pro",
    price: "input=1 output=2 search=10",
    provider_id: reply.body.id,
  });
  assertSameTime(row.startTime, NOON);
});

test("a key's spend is that of its budget's window, or else of all time", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ user_id: "u", max_budget: 1, budget_duration: "1d" });
  assertServed(await weir.chat(key));
  clock.advance(DAY);
  assertServed(await weir.chat(key));
  const { info } = ok(await weir.get("/key/info", key));
  assertHas(info, { spend: 0.00003, model_spend: { [MODEL]: 0.00003 } });
  assertSameTime(info.budget_reset_at, "2027-01-15T00:00Z");
  assertHas(ok(await weir.get("/user/info?user_id=u")).user_info, {
    spend: 0.00006,
    budget_reset_at: null,
  });
});

test("logs are filtered, sorted, paged and summed by day", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const { key, token } = ok(await weir.post("/key/generate", { user_id: "u", key_alias: "a" }));
  for (const input_tokens of [800, 2800, 1800]) {
    ok(await meterFor(weir, key).settle(`r${input_tokens}`, { input_tokens }));
    clock.advance(DAY);
  }
  assertServed(await weir.chat(await weir.makeKey()));
  const spends = async (query) =>
    ok(await weir.get(`/spend/logs/v2?${query}`)).data.map((row) => row.spend);
  assert.deepEqual(await spends("user_id=u"), [0.002, 0.003, 0.001]);
  assert.deepEqual(
    await spends("key_alias=a&sort_by=spend&sort_order=asc&min_spend=0.002"),
    [0.002, 0.003],
  );
  assert.deepEqual(await spends("start_date=2027-01-14&end_date=2027-01-14"), [0.003]);
  for (const query of [
    "user_id=x",
    "api_key=sk-x",
    "team_id=x",
    "model=x",
    "status_filter=failure",
  ]) {
    assert.deepEqual(await spends(query), [], query);
  }
  const page = ok(await weir.get("/spend/logs/v2?page=2&page_size=3"));
  assertHas(page, { total: 4, page: 2, page_size: 3, total_pages: 2 });
  assert.equal(page.data.length, 1);

  const dates = "/spend/logs?start_date=2027-01-13&end_date=2027-01-14";
  const day = (startTime, spend) => ({
    startTime,
    spend,
    models: { [MODEL]: spend },
    users: { u: spend },
    [token]: spend,
  });
  assert.deepEqual(ok(await weir.get(dates)), [day("2027-01-13", 0.001), day("2027-01-14", 0.003)]);
  assert.deepEqual(ok(await weir.get(`${dates}&user_id=u`)), ok(await weir.get(dates)));
  assert.deepEqual(ok(await weir.get("/spend/logs?start_date=2027-01-01&end_date=2027-01-02")), []);
  assert.equal(ok(await weir.get(`${dates}&summarize=false`))[0].provider_id, "r2800");
  assert.match(assertError(await weir.get("/spend/logs?start_date=monday"), 400), /^start_date/);
});

test("past 100,000 rows the unpaged log refuses, and its summary still adds up", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits: [{ unit: "usd", per: "month", limit: 1000 }] });
  const { settlement } = meterFor(weir, key);
  for (let batch = 0; batch < 101; batch++) {
    ok(
      await weir.post(
        "/meter/settle",
        Array.from({ length: 1000 }, (_, i) => settlement(`${batch}-${i}`)),
      ),
    );
  }
  assert.match(assertError(await weir.get("/spend/logs"), 400), /\/spend\/logs\/v2/);
  assert.equal(ok(await weir.get("/spend/logs/v2")).total, 101_000);
  const day = async (query = "") =>
    ok(await weir.get(`/spend/logs?start_date=2027-01-13&end_date=2027-01-13&${query}`))[0];
  assertHas(await day(), { spend: 111.1, users: null });

  clock.advance(DAY);
  const range = { from: "2027-01-13", to: "2027-01-14" };
  ok(await weir.post("/incidents", { id: "i", title: "Trouble", ...range }));
  ok(await weir.post("/incidents/i/apply", { compensation: { strategy: "refund" } }));
  assertHas(await day(`api_key=${key}`), { spend: 0 });
  assertHas(await day(`api_key=${key}&compensation=false`), { spend: 111.1 });
});

test("models are described without their keys, and without being called", async (t) => {
  const { weir, provider } = await setup(t);
  const [info, health] = [await weir.get("/model/info"), await weir.get("/health")];
  const model = ok(info).data.find((row) => row.model_name === MODEL);
  assertHas(model.litellm_params, { model: "openai/gpt-4o-mini", api_base: provider.url });
  assertHas(model.model_info, { input_cost_per_token: 0.000001, max_output_tokens: 32_000 });
  assertHas(ok(health), { healthy_count: info.body.data.length, probed: false });
  assert.ok(!(info.text + health.text).includes(PROVIDER_KEY));
  assert.equal(provider.inputTokens, 0);
});

test("the master key's rows are found by the name that they show", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  for (const key of [weir.masterKey, await weir.makeKey()]) assertServed(await weir.chat(key));
  const rows = ok(await weir.get("/spend/logs?api_key=master_key"));
  assert.deepEqual(
    rows.map((row) => row.api_key),
    ["master_key"],
  );
  assert.match(assertError(await weir.get("/spend/logs/v2?error_code=429"), 400), /status_filter/);
});
