import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertBetween,
  assertHas,
  assertOutOfQuota,
  assertRateLimited,
  assertServed,
  chatBody,
  configFor,
  costing,
  deployment,
  MODEL,
  NOON,
  parallel,
  promptOf,
  requestHead,
  setup,
  startProvider,
  startWeir,
  tally,
  until,
} from "./support/index.ts";

const daily = (limit, unit = "tokens") => ({ limits: [{ unit, per: "day", limit }] });
const endless = { behaviour: { outputTokens: 1_000_000 } };
const capOf = ({ body }) => body.max_completion_tokens ?? body.max_tokens;

test("200 parallel calls at the end of a quota: the provider serves no more than it", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON });
  const key = await weir.makeKey(daily(20_000));
  assertServed(await weir.chat(key, costing(15_000)));
  provider.behaviour = { outputTokens: 170, delayMs: 5 };

  const replies = await parallel(200, (index) =>
    weir.chat(key, { messages: promptOf(50), max_tokens: 200, stream: index % 2 === 0 }),
  );

  // Nor is more left over than one call's input.
  assertBetween(provider.tokens, 19_950, 20_000);
  for (const reply of replies.filter(({ status }) => status !== 200)) assertOutOfQuota(reply);
  assertHas(await weir.limit(key), { used: provider.tokens, held: 0 });
});

test("50 parallel calls of max_tokens 32,000 on a quota that fits 10 all succeed", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON, provider: { behaviour: { hold: true } } });
  const key = await weir.makeKey(daily(325_000));
  const client = weir.openai(key);

  const replies = parallel(50, () =>
    client.chat.completions.create(chatBody({ max_tokens: 32_000 })),
  );
  await provider.untilHeld(10);
  assertBetween((await weir.limit(key)).held, 320_100, 325_000);
  assert.equal(provider.calls, 10);
  provider.open();

  await replies;
  assert.deepEqual(provider.requests.map(capOf), Array(50).fill(32_000));
  assertHas(await weir.limit(key), { used: 1000, held: 0 });
});

test("a budget that holds would fill refuses no small call, and no large one passes it", async (t) => {
  const prices = { input_cost_per_token: 0.000015, output_cost_per_token: 0.000075 };
  const config = (provider) => ({
    model_list: [
      { ...deployment(provider, MODEL, prices), model_info: { max_output_tokens: 32_000 } },
    ],
  });
  const { weir, provider } = await setup(t, {
    now: NOON,
    config,
    provider: { behaviour: { delayMs: 10 } },
  });
  const key = await weir.makeKey({ max_budget: 25 });

  assert.deepEqual(tally(await parallel(50, () => weir.chat(key))), { 200: 50 });
  provider.behaviour.outputTokens = 32_000;
  const large = await parallel(50, () => weir.chat(key));

  const microdollars = provider.inputTokens * 15 + provider.outputTokens * 75;
  assertBetween(microdollars, 24_999_000, 25_000_000);
  assert.deepEqual(tally(large), { 200: 11, 429: 39 });
});

test("a quota holds the worst case: the cap, else the model's maximum, times n", async (t) => {
  const config = (provider) => ({
    model_list: [
      ...configFor(provider).model_list,
      deployment(provider, "unknown", { model: "openai/unlisted" }),
    ],
  });
  const { weir, provider } = await setup(t, {
    now: NOON,
    config,
    provider: { behaviour: { hold: true } },
  });
  const key = await weir.makeKey(daily(1_000_000, "output_tokens"));

  for (const [fields, held] of [
    [{ max_tokens: 20_000 }, 20_000],
    [{ max_tokens: 20_000, n: 3 }, 60_000],
    [{ max_tokens: 1, max_completion_tokens: 20_000 }, 20_000],
    [{}, 32_000],
    [{ model: "unknown" }, 32_768],
  ]) {
    const call = weir.beginChat(key, fields);
    await provider.untilHeld(1);
    assertHas({ fields, ...(await weir.limit(key)) }, { fields, held });
    provider.release();
    assertServed(await call.done);
  }
});

const withUnknownModel = (provider) => ({
  model_list: [deployment(provider, MODEL, { model: "openai/unlisted" })],
});

test("a model of unknown maximum cannot write past a quota, and is not cut far from one", async (t) => {
  const behaviour = { outputTokens: 50_000 };
  const { weir } = await setup(t, { now: NOON, config: withUnknownModel, provider: { behaviour } });

  for (const [limit, used, cap] of [
    [40_000, 32_768, "32768"],
    [1_000_000, 50_000, undefined],
  ]) {
    const key = await weir.makeKey(daily(limit, "output_tokens"));
    const reply = await weir.chat(key);
    assertServed(reply);
    assert.equal(reply.headers["x-weir-output-cap"], cap);
    assertHas(await weir.limit(key), { used, held: 0 });
  }
});

test("with --upstream, the server's max_model_len bounds the hold and a lowered cap", async (t) => {
  const provider = await startProvider(t, { models: [{ id: "local", max_model_len: 2000 }] });
  const weir = await startWeir(t, { args: ["--upstream", provider.url] });
  const key = await weir.makeKey({
    limits: [{ unit: "output_tokens", per: "total", limit: 5000 }],
  });
  await until(async () => (await weir.get("/v1/models")).text.includes("local"));

  weir.beginChat(key, { model: "local", mock: { hold: true } });
  await provider.untilHeld(1);
  assertBetween((await weir.limit(key)).held, 1800, 2000);

  const small = await weir.makeKey({
    limits: [{ unit: "output_tokens", per: "total", limit: 1900 }],
  });
  assertServed(
    await weir.chat(small, { model: "local", messages: promptOf(500), max_tokens: 9000 }),
  );
  assert.equal(capOf(provider.last), 1500);
});

for (const [fields, cap] of [
  [{}, 990],
  [{ stream: true }, 990],
  [{ max_tokens: 5000 }, 990],
  [{ max_completion_tokens: 5000 }, 990],
  [{ max_tokens: 5000, n_predict: 5000 }, 990],
  [{ max_tokens: null }, 990],
  [{ n: 3 }, 330],
]) {
  test(`the cap of ${JSON.stringify(fields)} is lowered to what is affordable`, async (t) => {
    const { weir, provider } = await setup(t, { now: NOON, provider: endless });
    const key = await weir.makeKey(daily(1000));

    const reply = await weir.chat(key, fields);

    assertServed(reply);
    assert.equal(reply.headers["x-weir-output-cap"], String(cap));
    assert.equal(provider.tokens, 1000);
    assertHas(await weir.limit(key), { used: 1000, remaining: 0, state: "exhausted" });
  });
}

test("a cap that is affordable is left alone", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON });

  const reply = await weir.chat(await weir.makeKey(daily(1000)), { max_tokens: 990 });

  assert.equal(reply.headers["x-weir-output-cap"], undefined);
  assert.equal(provider.last.body.max_tokens, 990);
});

test("a spent quota names itself, what remains and when it resets", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ rpm_limit: 100, ...daily(900) });
  assertServed(await weir.chat(key, costing(863)));

  const reply = await weir.chat(key, costing(100));

  const message = assertOutOfQuota(reply);
  for (const fact of [/\b900 tokens per day/, /\b37\b/, /2027-01-14/]) assert.match(message, fact);
  assertHas(reply.headers, { "x-should-retry": "false", "x-ratelimit-remaining-tokens": "37" });
  assertBetween(Number(reply.headers["retry-after"]), 12 * 3600, 12 * 3600 + 60);
  assertHas(await weir.limit(key, { unit: "tokens" }), {
    remaining: 37,
    resets_at: "2027-01-14T00:00:00Z",
  });
  assert.equal((await weir.limit(key, { unit: "requests" })).used, 1);
  assert.equal(provider.calls, 1);
});

test("input that the body does not show is charged in full", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey(daily(1000));

  assertServed(await weir.chat(key, { mock: { promptTokens: 1490 } }));

  assertHas(await weir.limit(key), { used: 1500, remaining: 0, state: "exhausted" });
  assertOutOfQuota(await weir.chat(key));
});

test("a call behind another's hold waits, then gets a retryable 429", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON, config: { server: { hold_wait: 0.2 } } });
  const key = await weir.makeKey(daily(1000));
  weir.beginChat(key, { max_tokens: 900, mock: { hold: true } });
  await provider.untilHeld(1);
  const began = performance.now();

  const reply = await weir.chat(key, { max_tokens: 900 });

  assertRateLimited(reply);
  assert.ok(performance.now() - began >= 200);
  assert.notEqual(reply.headers["x-should-retry"], "false");
  assertBetween(Number(reply.headers["retry-after"]), 1, 60);
  assert.equal(provider.calls, 1);
});

test("a caller that leaves the line is charged nothing and blocks nobody", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON, workers: 1 });
  const key = await weir.makeKey(daily(1000));
  const first = weir.beginChat(key, { max_tokens: 900, mock: { hold: true } });
  await provider.untilHeld(1);
  const body = JSON.stringify(chatBody({ max_tokens: 900 }));
  const leaver = await weir.connect();
  leaver.write(
    requestHead(
      "POST /v1/chat/completions",
      `Authorization: Bearer ${key}`,
      `Content-Length: ${body.length}`,
    ) + body,
  );
  await weir.usage(key);

  leaver.socket.end();
  await leaver.untilClosed();
  const last = weir.beginChat(key, { max_tokens: 900 });
  provider.release();

  assertServed(await first.done);
  assertServed(await last.done);
  assert.equal(provider.calls, 2);
  assertHas(await weir.limit(key), { used: 40, held: 0 });
});
