import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertBetween,
  assertError,
  assertHas,
  assertRateLimited,
  assertServed,
  chatBody,
  costing,
  MASTER_KEY,
  MINUTE,
  NOON,
  parallel,
  promptOf,
  SECOND,
  serial,
  setup,
  tally,
  until,
} from "./support/index.ts";

test("100 parallel calls of 1,000 tokens on 10,000 a minute: exactly 10 are served", async (t) => {
  const { weir, provider } = await setup(t, {
    now: NOON,
    provider: { behaviour: { hold: true, outputTokens: 500 } },
  });
  const key = await weir.makeKey({ tpm_limit: 10_000 });

  const calls = Array.from({ length: 100 }, () =>
    weir.beginChat(key, { messages: promptOf(500), max_tokens: 500 }),
  );
  await until(() => provider.held + calls.filter((call) => call.ended).length === 100);
  provider.open();
  const replies = await Promise.all(calls.map((call) => call.done));

  assert.equal(provider.tokens, 10_000);
  assert.equal(tally(replies)[200], provider.calls);
  for (const reply of replies.filter(({ status }) => status !== 200)) assertRateLimited(reply);
  assertHas(await weir.limit(key), { used: provider.tokens, held: 0 });
});

test("the official client, 100 at once on the real clock, gets the limit plus refill", async (t) => {
  const { weir, provider } = await setup(t, { provider: { behaviour: { delayMs: 50 } } });
  const client = weir.openai(await weir.makeKey({ tpm_limit: 10_000 }));
  const began = performance.now();

  const codes = await parallel(100, () =>
    client.chat.completions.create(chatBody(costing(1000))).then(
      () => "served",
      (error) => error.code,
    ),
  );

  const refill = ((performance.now() - began) / MINUTE) * 10_000;
  assertBetween(provider.tokens, 9000, 10_000 + refill);
  assert.deepEqual(new Set(codes), new Set(["served", "rate_limit_exceeded"]));
});

test("the output held follows the cap, up to 4,096 tokens a choice", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON, provider: { behaviour: { hold: true } } });

  for (const [limit, fields, held] of [
    [100_000, { max_tokens: 1000 }, 1000],
    [100_000, { max_tokens: 1000, n: 3 }, 3000],
    [100_000, { max_tokens: 1, max_completion_tokens: 2000 }, 2000],
    [100_000, { max_tokens: 2000, max_completion_tokens: 1 }, 2000],
    [100_000, { max_tokens: 1, n_predict: 2000 }, 2000],
    [100_000, { max_tokens: 32_000 }, 4096],
    [100_000, {}, 4096],
    [10_000, {}, 1000],
  ]) {
    const key = await weir.makeKey({ limits: [{ unit: "output_tokens", per: "minute", limit }] });
    const call = weir.beginChat(key, fields);
    await provider.untilHeld(1);
    assertHas({ fields, ...(await weir.limit(key)) }, { fields, held, remaining: limit - held });
    provider.release();
    assertServed(await call.done);
  }
});

test("a caller whose replies run long has more held for it", async (t) => {
  const { weir, provider } = await setup(t, {
    now: NOON,
    provider: { behaviour: { outputTokens: 9000 } },
  });
  const key = await weir.makeKey({
    limits: [{ unit: "output_tokens", per: "minute", limit: 10_000_000 }],
  });
  await serial(60, () => weir.chat(key, { max_tokens: 32_000 }));

  weir.beginChat(key, { max_tokens: 32_000, mock: { hold: true } });
  await provider.untilHeld(1);

  assertBetween((await weir.limit(key)).held, 8000, 13_000);
});

test("a fresh key of 1,000 tokens a minute can call without max_tokens", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ tpm_limit: 1000 });

  assert.deepEqual(tally(await serial(10, () => weir.chat(key))), { 200: 10 });

  assertHas(provider.last.body, { max_tokens: undefined, max_completion_tokens: undefined });
});

test("a call that can never fit with its output runs alone, its cap untouched", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ tpm_limit: 1000 });
  const large = weir.beginChat(key, { max_tokens: 2000, mock: { hold: true } });
  await provider.untilHeld(1);

  assertHas(await weir.limit(key), { held: 1000, remaining: 0 });
  assertRateLimited(await weir.chat(key, costing(20)));

  provider.release();
  assertServed(await large.done);
  assert.equal(provider.last.body.max_tokens, 2000);
  assertHas(await weir.limit(key), { used: 20, held: 0, remaining: 980 });
});

test("input larger than the rate is refused for good, and spends nothing", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ tpm_limit: 1000, rpm_limit: 1 });

  const reply = await weir.chat(key, { messages: promptOf(1001) });

  assertError(reply, 429, "request_too_large");
  assert.equal(reply.headers["x-should-retry"], "false");
  assert.equal(provider.calls, 0);
  // This prompt has four times as many bytes as the limit has tokens.
  assertServed(await weir.chat(key, costing(1000)));
});

test("use above the hold is a debt, repaid before the next call", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ tpm_limit: 1000 });

  assertServed(await weir.chat(key, { mock: { promptTokens: 1990 } }));

  assert.equal((await weir.limit(key)).remaining, 0);
  clock.advance(MINUTE);
  assertRateLimited(await weir.chat(key, costing(100)));
  clock.advance(6 * SECOND);
  assertServed(await weir.chat(key, costing(100)));
});

test("returning a hold after the bucket has refilled makes no second burst", async (t) => {
  const { weir, provider, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ tpm_limit: 1000 });
  const slow = weir.beginChat(key, { max_tokens: 900, mock: { hold: true } });
  await provider.untilHeld(1);
  clock.advance(MINUTE);
  provider.release();
  await slow.done;

  const replies = await serial(20, () => weir.chat(key, costing(100)));

  assertBetween(tally(replies)[200], 9, 10);
});

test("concurrency admits its limit, and frees a slot as a call ends", async (t) => {
  const { weir, provider } = await setup(t);
  const key = await weir.makeKey({ max_parallel_requests: 2 });
  const open = [1, 2].map(() => weir.beginChat(key, { stream: true, mock: { hold: 2 } }));
  await provider.untilHeld(2);

  assert.match(assertRateLimited(await weir.chat(key)), /concurrent/);
  assertHas(await weir.limit(key), { unit: "concurrent", per: null, limit: 2, remaining: 0 });
  assertServed(await weir.chat(await weir.makeKey({ max_parallel_requests: 2 })));

  provider.release(1);
  await Promise.race(open.map((call) => call.done));
  assertServed(await weir.chat(key));
});

test("a call that one limit refuses spends nothing of the others", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ rpm_limit: 10, tpm_limit: 1000, max_parallel_requests: 5 });
  assertServed(await weir.chat(key, costing(900)));
  const before = await weir.usage(key);

  assert.deepEqual(tally(await serial(20, () => weir.chat(key, costing(200)))), { 429: 20 });

  assert.deepEqual(await weir.usage(key), before);
  assert.equal((await weir.spendLogs(key)).length, 1);
});

test("the gateway's own limits cover every key, the master key too", async (t) => {
  const config = { limits: [{ unit: "requests", per: "minute", limit: 2 }] };
  const { weir } = await setup(t, { now: NOON, config });
  const key = await weir.makeKey({ rpm_limit: 100 });

  assertServed(await weir.chat(MASTER_KEY));
  assertServed(await weir.chat(key));

  assert.match(assertRateLimited(await weir.chat(key)), /gateway/);
  assertRateLimited(await weir.chat(MASTER_KEY));
});
