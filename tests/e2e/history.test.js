import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertServed,
  deployment,
  MINUTE,
  MODEL,
  ok,
  PRICES,
  setup,
} from "./support/index.ts";

const RANGE = "from=2027-01-01&to=2027-02-01";
const FORMULA = '=1+1,"x"';

const config = (provider) => ({
  model_list: [MODEL, "other", FORMULA].map((name) => deployment(provider, name, PRICES)),
  plans: { tokyo: { timezone: "Asia/Tokyo" } },
});

/** A key with calls at 14:10, 14:50 and 15:10 UTC, the last of them after midnight in Tokyo. */
async function setupHistory(t, fields) {
  const { weir, clock } = await setup(t, { now: "2027-01-13T14:10:00Z", config });
  const key = await weir.makeKey(fields);
  const mock = { promptTokens: 100, cachedTokens: 0, outputTokens: 10, reasoningTokens: 4 };
  assertServed(await weir.chat(key, { mock }));
  clock.advance(40 * MINUTE);
  assertServed(await weir.chat(key, { mock }));
  assertServed(await weir.chat(key, { model: "other", mock: { cachedTokens: 6 } }));
  clock.advance(20 * MINUTE);
  assertServed(await weir.chat(key));
  const history = (query) => weir.get(`/v1/usage/history?${query}`, key);
  return { weir, key, history };
}

function summary(reply) {
  const line = ({ start, model, tokens }) =>
    `${new Date(start).toISOString().slice(0, 13)} ${model} ${tokens}`;
  return ok(reply).data.map(line).sort();
}

test("history sums each hour and model, up to the latest call and across kill -9", async (t) => {
  const { weir, history } = await setupHistory(t);

  const reply = await history(`granularity=hour&${RANGE}`);

  assertHas(ok(reply), { granularity: "hour", timezone: "UTC" });
  assert.deepEqual(summary(reply), [
    "2027-01-13T14 other 20",
    `2027-01-13T14 ${MODEL} 220`,
    `2027-01-13T15 ${MODEL} 20`,
  ]);
  assertHas(
    reply.body.data.find(({ tokens }) => tokens === 220),
    {
      requests: 2,
      input_tokens: 200,
      output_tokens: 20,
      reasoning_tokens: 8,
      usd: 0.00024,
    },
  );
  assert.equal(reply.body.data.find(({ model }) => model === "other").cached_tokens, 6);
  await weir.restart("SIGKILL");
  assert.deepEqual(ok(await history(`granularity=hour&${RANGE}`)), reply.body);
});

test("days are those of the plan's time zone", async (t) => {
  const { history } = await setupHistory(t, { plan: "tokyo" });

  const reply = await history(`granularity=day&model=${MODEL}&${RANGE}`);

  assert.equal(ok(reply).timezone, "Asia/Tokyo");
  assert.deepEqual(summary(reply), [`2027-01-12T15 ${MODEL} 220`, `2027-01-13T15 ${MODEL} 20`]);
});

test("from and to bound the history, and without them it is recent", async (t) => {
  const { history } = await setupHistory(t);
  const hours = async (range) => summary(await history(`granularity=hour&model=${MODEL}&${range}`));

  assert.deepEqual(await hours("from=2027-01-13T15:00:00Z"), [`2027-01-13T15 ${MODEL} 20`]);
  assert.deepEqual(await hours("from=2027-01-13&to=2027-01-13T15:00:00Z"), [
    `2027-01-13T14 ${MODEL} 220`,
  ]);
  assert.equal(
    ok(await history("")).data.reduce((sum, { tokens }) => sum + tokens, 0),
    260,
  );
});

test("the CSV has the same rows as the JSON", async (t) => {
  const { history } = await setupHistory(t);
  const { data } = ok(await history(`granularity=hour&${RANGE}`));

  const reply = await history(`granularity=hour&format=csv&${RANGE}`);

  assert.match(reply.headers["content-type"], /^text\/csv/);
  assert.deepEqual(
    reply.text.replaceAll('"', "").trimEnd().split(/\r?\n/),
    [Object.keys(data[0]), ...data.map(Object.values)].map((cells) => cells.join(",")),
  );
});

test("a model's name stays text in a spreadsheet", async (t) => {
  const { weir, key, history } = await setupHistory(t);
  assertServed(await weir.chat(key, { model: FORMULA }));

  const { text } = await history(`format=csv&${RANGE}`);

  assert.ok(text.includes(`,"'=1+1,""x""",`), text);
});

test("a caller sees only its own history", async (t) => {
  const { weir, key } = await setupHistory(t);
  const stranger = await weir.makeKey();

  assert.deepEqual(ok(await weir.get(`/v1/usage/history?${RANGE}`, stranger)).data, []);
  for (const name of ["key", "api_key"]) {
    const reply = await weir.get(`/v1/usage/history?${name}=${key}&${RANGE}`, stranger);
    assert.ok(!reply.text.includes(MODEL), reply.text);
  }
});

test("a bad parameter is a 400 naming it", async (t) => {
  const { history } = await setupHistory(t);

  for (const query of ["granularity=year", "from=yesterday", "to=2027-13-45", "format=xml"]) {
    assert.match(assertError(await history(query), 400), new RegExp(query.split("=")[0]));
  }
});

test("an operator reads any key's usage and history, by secret or hash", async (t) => {
  const { weir, key, history } = await setupHistory(t, { plan: "tokyo" });
  const reader = await weir.makeKey({ role: "read_only" });
  const { token } = ok(await weir.get("/key/info", key)).info;
  const dates = "start_date=2027-01-13&end_date=2027-01-13";
  const own = ok(await history("from=2027-01-13&to=2027-01-13"));
  assert.equal(own.data.length, 2);

  for (const name of [key, token]) {
    assert.equal(ok(await weir.get(`/v1/usage?key=${name}`, reader)).plan, "tokyo");
    assert.deepEqual(ok(await weir.get(`/v1/usage/history?key=${name}&${dates}`, reader)), own);
  }
  assertError(await weir.get("/v1/usage?key=sk-unknown", reader), 404);
  assertError(await weir.get("/v1/usage?user_id=u", reader), 400);
});
