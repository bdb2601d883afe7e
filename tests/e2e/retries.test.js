import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertServed,
  configFor,
  deployment,
  FakeClock,
  MASTER_KEY,
  MODEL,
  NOON,
  PRICES,
  parallel,
  serial,
  startProvider,
  startWeir,
  tally,
  until,
} from "./support/index.ts";

const BACKUP = "backup-chat";
const DEAR = { input_cost_per_token: 0.00001, output_cost_per_token: 0.00002 };
const fallbacks = [{ [MODEL]: [BACKUP] }];

/** MODEL at `first`, and at `second` either MODEL again, of a later order, or BACKUP. */
async function setupPair(t, { second: name = MODEL, router = {}, params = {}, others = {} } = {}) {
  const [first, second] = await parallel(2, () => startProvider(t));
  const model_list = [
    deployment(first, MODEL, { ...PRICES, ...params }),
    deployment(second, name, { ...DEAR, order: 1, ...others }),
  ];
  const config = configFor(first, { model_list, router_settings: router });
  return { weir: await startWeir(t, { config, clock: new FakeClock(NOON) }), first, second };
}

for (const [name, behaviour, params] of [
  ["a 500", { status: 500 }],
  ["a 429", { status: 429, headers: { "retry-after": "20" } }],
  ["a refused key", { status: 401 }],
  ["a deployment that Azure has lost", { status: 404, error: { code: "DeploymentNotFound" } }],
  ["a cut connection", { fault: "cut" }],
  ["an error before the first event", { fault: "error", faultAfter: 0 }],
  ["no first byte", { fault: "silence", faultAfter: 0 }, { first_byte_timeout: 0.3 }],
]) {
  test(`after ${name} another deployment serves the call, for one charge at its price`, async (t) => {
    const { weir, first, second } = await setupPair(t, { params });
    first.behaviour = behaviour;
    const key = await weir.makeKey({ rpm_limit: 10, max_budget: 1 });

    const reply = await weir.chat(key, { stream: true });

    assertServed(reply);
    assert.equal(reply.events.at(-1), "[DONE]");
    assert.equal(reply.headers["x-litellm-attempted-retries"], "1");
    assert.deepEqual([first.calls, second.calls], [1, 1]);
    const rows = await weir.spendLogs(key);
    assert.equal(rows.length, 1);
    assertHas(rows[0], { request_id: reply.headers["x-request-id"], spend: 0.0003 });
    assertHas(await weir.limit(key, { unit: "requests" }), { used: 1 });
    assertHas(await weir.limit(key, { unit: "usd" }), { used: 0.0003, held: 0 });
  });
}

test("the caller's own mistake, and a stream that has begun, are not sent again", async (t) => {
  const { weir, first, second } = await setupPair(t);

  assertError(await weir.chat(MASTER_KEY, { mock: { status: 400 } }), 400);
  const cut = await weir.chat(MASTER_KEY, { stream: true, mock: { fault: "cut", faultAfter: 2 } });

  assert.ok(cut.events.at(-1).error);
  assert.deepEqual([first.calls, second.calls], [2, 0]);
});

test("an only deployment is tried num_retries more times, for one free entry", async (t) => {
  const { weir, first } = await setupPair(t, { second: BACKUP });
  const key = await weir.makeKey({ rpm_limit: 10 });

  assertError(await weir.chat(key, { mock: { status: 503 } }), 503);

  assert.equal(first.calls, 3);
  assert.deepEqual(
    (await weir.spendLogs(key)).map((row) => row.spend),
    [0],
  );
  assertHas(await weir.limit(key), { used: 1 });
});

test("a wait that is too long, or a provider's word not to retry, goes to the caller", async (t) => {
  const { weir, first } = await setupPair(t, { second: BACKUP });
  const chat = (status, headers) => weir.chat(MASTER_KEY, { mock: { status, headers } });

  assertError(await chat(500, { "x-should-retry": "false" }), 500);
  assert.equal((await chat(429, { "retry-after": "50" })).headers["retry-after"], "50");
  const during = await weir.chat(MASTER_KEY);

  assertError(during, 503, "server_is_overloaded");
  assert.ok(Number(during.headers["retry-after"]) > 30);
  assert.equal(first.calls, 2);
});

test("a dead deployment is set aside, and probed until it is back", async (t) => {
  const { weir, first } = await setupPair(t, { router: { allowed_fails: 1, cooldown_time: 2 } });
  first.behaviour = { status: 500 };

  assert.deepEqual(tally(await serial(20, () => weir.chat(MASTER_KEY))), { 200: 20 });
  assert.ok(first.calls < 10, `${first.calls}`);

  first.behaviour = {};
  await until(async () => (await weir.chat(MASTER_KEY)) && first.tokens > 0);
});

test("with every deployment dead, retries add little", async (t) => {
  const { weir, first, second } = await setupPair(t);
  first.behaviour = second.behaviour = { status: 500 };

  const replies = (await parallel(10, () => serial(20, () => weir.chat(MASTER_KEY)))).flat();

  assert.ok(replies.every((reply) => reply.status >= 500));
  assert.ok(first.calls + second.calls < 1.2 * replies.length);
});

test("a fallback is held and charged as its own model", async (t) => {
  const router = { fallbacks, num_retries: 0 };
  const { weir, first, second } = await setupPair(t, { second: BACKUP, router });
  first.behaviour = { status: 500 };
  second.behaviour = { hold: true };
  const key = await weir.makeKey({ rpm_limit: 10, max_budget: 1 });

  const call = weir.beginChat(key, { max_tokens: 1000 });
  await second.untilHeld(1);
  assert.ok((await weir.limit(key, { unit: "usd" })).held >= 0.02);
  second.open();

  assertServed(await call.done);
  assert.equal(call.headers["x-litellm-model-group"], BACKUP);
  const rows = await weir.spendLogs(key);
  assert.equal(rows.length, 1);
  assertHas(rows[0], { model_group: BACKUP, spend: 0.0003 });
  assertHas(await weir.limit(key, { unit: "requests" }), { used: 1 });
});

test("a fallback that the key may not use or cannot afford is passed over", async (t) => {
  const router = { fallbacks, num_retries: 0 };
  const { weir, first, second } = await setupPair(t, { second: BACKUP, router });
  first.behaviour = { status: 500 };

  for (const fields of [{ models: [MODEL] }, { max_budget: 0.00005 }]) {
    const key = await weir.makeKey({ rpm_limit: 10, ...fields });
    assertError(await weir.chat(key, { max_tokens: 10 }), 500);
    assert.equal((await weir.spendLogs(key)).length, 1);
    assertHas(await weir.limit(key, { unit: "requests" }), { used: 1 });
  }
  assert.deepEqual([first.calls, second.calls], [2, 0]);
});

test("a prompt that is too long goes to a context window fallback", async (t) => {
  const router = { context_window_fallbacks: fallbacks };
  const { weir, first } = await setupPair(t, { second: BACKUP, router });

  for (const error of [
    { message: "Too long.", code: "context_length_exceeded" },
    { message: "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000" },
    { message: "Too long.", type: "exceed_context_size_error" },
    { message: "The input token count (9) exceeds the maximum number of tokens allowed (8)." },
  ]) {
    first.behaviour = { status: 400, error };
    assertServed(await weir.chat(MASTER_KEY));
  }
  first.behaviour = { status: 400 };
  assertError(await weir.chat(MASTER_KEY), 400);
});

test("an alias is its model, to a key's list too", async (t) => {
  const router = { model_group_alias: { other: BACKUP } };
  const { weir, second } = await setupPair(t, { second: BACKUP, router });

  assertServed(await weir.chat(await weir.makeKey({ models: [BACKUP] }), { model: "other" }));
  assertError(await weir.chat(await weir.makeKey({ models: [MODEL] }), { model: "other" }), 403);
  assert.equal(second.calls, 1);
});

test("a session stays on one deployment", async (t) => {
  const { weir, first, second } = await setupPair(t, { others: { order: 0 } });

  await serial(20, () => weir.chat(MASTER_KEY, {}, { "x-session-id": "s" }));
  assert.equal(first.calls * second.calls, 0);
  await serial(40, (n) => weir.chat(MASTER_KEY, {}, { "x-session-id": `s${n}` }));
  assert.ok(first.calls > 0 && second.calls > 0);
});

test("the idle timeout ends a stream for free, and the total one charges what was seen", async (t) => {
  for (const [params, isCharged] of [
    [{ idle_timeout: 0.3 }, false],
    [{ total_timeout: 1 }, true],
  ]) {
    const { weir } = await setupPair(t, { params });
    const key = await weir.makeKey();

    const reply = await weir.chat(key, { stream: true, mock: { hold: 3 } });

    assert.equal(reply.events.at(-1).error.code, "upstream_timeout");
    assert.equal((await weir.spendLogs(key))[0].spend > 0, isCharged);
  }
});

test("a retry policy sets the retries for its kind of failure, and for its model", async (t) => {
  const retry_policy = { InternalServerErrorRetries: 0, TimeoutErrorRetries: 0 };
  const own = { [MODEL]: { RateLimitErrorRetries: 0 } };
  for (const [router, behaviour, retries] of [
    [{ retry_policy }, { status: 500 }, 0],
    [{ retry_policy }, { fault: "silence", faultAfter: 0 }, 0],
    [{ retry_policy }, { status: 429 }, 1],
    [{ retry_policy, model_group_retry_policy: own }, { status: 500 }, 1],
    [{ retry_policy, model_group_retry_policy: own }, { status: 429 }, 0],
  ]) {
    const { weir, first, second } = await setupPair(t, {
      router,
      params: { first_byte_timeout: 0.5 },
    });
    first.behaviour = behaviour;

    await weir.chat(MASTER_KEY, { stream: true });

    assert.equal(second.calls, retries, JSON.stringify([router, behaviour]));
  }
});

test("cost-based routing fills the cheapest deployment first", async (t) => {
  const { weir, first, second } = await setupPair(t, {
    router: { routing_strategy: "cost-based-routing" },
    params: DEAR,
    others: { ...PRICES, order: 0, rpm: 8 },
  });

  assert.deepEqual(tally(await serial(8, () => weir.chat(MASTER_KEY))), { 200: 8 });
  assert.deepEqual([first.calls, second.calls], [0, 8]);
  assertServed(await weir.chat(MASTER_KEY));
  assert.equal(first.calls, 1);
});
