import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertOutOfQuota,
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
  setup,
} from "./support/index.ts";

const limits = ["day", "month"].map((per) => ({ unit: "tokens", per, limit: 10_000 }));

async function setupMeter(t, config) {
  const { weir, clock } = await setup(t, { now: NOON, config });
  const key = await weir.makeKey({ limits });
  const used = async (per = "day") => (await weir.limit(key, { per })).used;
  return { weir, clock, key, used, meter: meterFor(weir, key) };
}

test("a settle is priced and logged with its cached and reasoning tokens and session", async (t) => {
  const prices = {
    ...PRICES,
    cache_read_input_token_cost: 0.0000001,
    output_cost_per_reasoning_token: 0.000005,
  };
  const config = (provider) => ({ model_list: [deployment(provider, MODEL, prices)] });
  const { weir, key, used, meter } = await setupMeter(t, config);

  const answer = ok(
    await meter.settle("r", { cached_tokens: 500, reasoning_tokens: 40, session_id: "s-1" }),
  );

  assertHas(answer, { request_id: "r", status: "charged", duplicate: false, cost: 0.00077 });
  assertHas((await weir.spendLogs(key))[0], {
    request_id: answer.entry_id,
    prompt_tokens: 900,
    completion_tokens: 100,
    spend: 0.00077,
    session_id: "s-1",
  });
  assert.equal(await used(), 1000);
});

test("repeated and concurrent settles charge once, across kill -9", async (t) => {
  const { weir, clock, key, used, meter } = await setupMeter(t);

  const answers = (await parallel(30, () => meter.settle("r"))).map(ok);
  await weir.restart("SIGKILL");
  clock.advance(MINUTE);
  answers.push(ok(await meter.settle("r")));

  assert.equal(answers.filter(({ duplicate }) => !duplicate).length, 1);
  assert.equal(new Set(answers.map(({ entry_id, cost }) => `${entry_id} ${cost}`)).size, 1);
  assert.equal((await weir.spendLogs(key)).length, 1);
  assert.equal(await used(), 1000);
});

test("a repeat with other numbers is a 409", async (t) => {
  const { used, meter } = await setupMeter(t);
  ok(await meter.settle("r"));

  for (const change of [{ input_tokens: 901 }, { output_tokens: 99 }, { cached_tokens: 1 }]) {
    assertError(await meter.settle("r", change), 409);
  }
  assert.equal(await used(), 1000);
});

test("a request_id belongs to its key", async (t) => {
  const { weir, used, meter } = await setupMeter(t);
  const other = meterFor(weir, await weir.makeKey());
  ok(await meter.settle("r"));

  assertHas(ok(await other.settle("r", { output_tokens: 5 })), {
    status: "charged",
    duplicate: false,
  });
  ok(await other.release("r"));

  assert.equal(await used(), 1000);
});

test("a late settle is charged, and refunded, in the window of its time", async (t) => {
  const { weir, clock, used, meter } = await setupMeter(t);
  const usedByPeriod = async () => [await used("day"), await used("month")];

  for (const age of [HOUR, DAY, 20 * DAY])
    ok(await meter.settle(`r-${age}`, { time: clock.iso(-age) }));
  assert.deepEqual(await usedByPeriod(), [1000, 2000]);

  ok(await meter.release(`r-${DAY}`));
  assert.deepEqual(await usedByPeriod(), [1000, 1000]);
  await weir.restart();
  assert.deepEqual(await usedByPeriod(), [1000, 1000]);
});

test("a settle past the quota is charged in full, and the next call is refused", async (t) => {
  const { weir, key, used, meter } = await setupMeter(t);

  ok(await meter.settle("r", { input_tokens: 14_900 }));

  assert.equal(await used(), 15_000);
  assertOutOfQuota(await weir.chat(key));
});

test("an id is remembered for 35 days, and an older time is refused", async (t) => {
  const { weir, clock, meter } = await setupMeter(t);
  ok(await meter.settle("r", { time: NOON }));

  clock.advance(35 * DAY - MINUTE);
  await weir.restart();
  assertHas(ok(await meter.settle("r", { time: NOON })), { duplicate: true });

  clock.advance(2 * MINUTE);
  assert.match(assertError(await meter.settle("new", { time: NOON }), 400), /time/);
});

test("a batch answers each settle by itself, in order", async (t) => {
  const { weir, used, meter } = await setupMeter(t);
  const settles = [
    meter.settlement("a"),
    meter.settlement("a"),
    meter.settlement("a", { output_tokens: 1 }),
    meter.settlement("b", { input_tokens: -1 }),
    meter.settlement("c", { key: "sk-unknown" }),
    meter.settlement("d"),
  ];

  const { results } = ok(await weir.post("/meter/settle", settles));
  const again = ok(await weir.post("/meter/settle", { settles })).results;

  assert.deepEqual(
    results.map(({ request_id, status }) => `${request_id} ${status}`),
    ["a charged", "a charged", "a error", "b error", "c error", "d charged"],
  );
  assert.deepEqual(
    [results[0].duplicate, results[1].duplicate, again[5].duplicate],
    [false, true, true],
  );
  assert.equal(results[2].error.code, "conflict");
  assert.match(results[3].error.message, /input_tokens/);
  assert.equal(await used(), 2000);
});

test("a bad amount, id or time is a 400 naming the field, and changes nothing", async (t) => {
  const { weir, clock, key, meter } = await setupMeter(t);
  const amounts = [-1, 1.5, "100", 1e18, true];
  const before = await weir.usage(key);

  for (const [route, field, values] of [
    ["settle", "input_tokens", amounts],
    ["settle", "output_tokens", amounts],
    ["settle", "cached_tokens", [...amounts, 901]],
    ["settle", "reasoning_tokens", [...amounts, 101]],
    ["settle", "request_id", [undefined, "", 7, "x".repeat(10_000)]],
    ["settle", "key", [undefined, 7]],
    ["settle", "model", [undefined, 7]],
    ["settle", "time", ["yesterday", true, clock.iso(2 * DAY)]],
    ["reserve", "input_tokens", amounts],
    ["reserve", "max_output_tokens", amounts],
    ["reserve", "ttl_seconds", [-1, "60", 1e18]],
  ]) {
    for (const value of values) {
      const reply = await meter[route]("r", { [field]: value });
      assert.equal(reply.status, 400, `${route} with ${field} ${value} got ${reply.text}`);
      assert.match(reply.body.error.message, new RegExp(field));
    }
  }
  assert.deepEqual(await weir.usage(key), before);
  assert.deepEqual(await weir.spendLogs(key), []);
});

test("a caller's key cannot meter, so it cannot spend another's allowance or refund its own", async (t) => {
  const { weir, key, used, meter } = await setupMeter(t);
  ok(await meter.settle("r"));

  for (const caller of [key, await weir.makeKey()]) {
    for (const route of ["reserve", "settle", "release"]) {
      assertError(await weir.post(`/meter/${route}`, meter.settlement("r"), caller), 403);
    }
  }
  assert.equal(await used(), 1000);
});
