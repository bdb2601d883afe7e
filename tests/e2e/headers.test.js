import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertBetween,
  assertHas,
  assertRateLimited,
  assertServed,
  chatBody,
  costing,
  MINUTE,
  MODEL,
  NOON,
  SECOND,
  serial,
  setup,
} from "./support/index.ts";

const header = (reply, name) => Number(reply.headers[`x-ratelimit-${name}`]);

test("after each response the headers and /v1/usage agree, refusals included", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ rpm_limit: 3, tpm_limit: 10_000 });

  for (const [status, requests, tokens] of [
    [200, 2, 9980],
    [200, 1, 9960],
    [200, 0, 9940],
    [429, 0, 9940],
  ]) {
    const reply = await weir.chat(key, { max_tokens: 500 });
    assert.equal(reply.status, status);
    for (const [unit, limit, remaining] of [
      ["requests", 3, requests],
      ["tokens", 10_000, tokens],
    ]) {
      assertHas(await weir.limit(key, { unit }), { scope: "key", per: "minute", limit, remaining });
      assert.deepEqual(
        [header(reply, `limit-${unit}`), header(reply, `remaining-${unit}`)],
        [limit, remaining],
      );
    }
  }
});

test("a stream's headers show its own hold", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ rpm_limit: 60, tpm_limit: 10_000 });

  const stream = weir.beginChat(key, { stream: true, max_tokens: 500, mock: { hold: 1 } });
  await stream.untilEvents(1);

  const tokens = await weir.limit(key, { unit: "tokens" });
  assertBetween(tokens.held, 510, 700);
  assert.equal(header(stream, "remaining-tokens"), tokens.remaining);
  assert.equal(header(stream, "remaining-requests"), 59);
  assert.ok(stream.headers["x-request-id"]);
});

test("the reset headers give the time until the limit is whole again", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ rpm_limit: 60, tpm_limit: 1000 });

  assertHas((await weir.chat(key, costing(500))).headers, {
    "x-ratelimit-reset-requests": "1s",
    "x-ratelimit-reset-tokens": "30s",
  });
});

test("the headers describe the tightest limit of each unit", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const limits = [
    { unit: "tokens", per: "day", limit: 500 },
    { unit: "requests", per: "day", limit: 1000 },
  ];
  const key = await weir.makeKey({ rpm_limit: 5, tpm_limit: 100_000, limits });

  const reply = await weir.chat(key, costing(100));

  assert.deepEqual([header(reply, "limit-tokens"), header(reply, "remaining-tokens")], [500, 400]);
  assert.deepEqual([header(reply, "limit-requests"), header(reply, "remaining-requests")], [5, 4]);
});

test("every answer to a known key has a request id and its limits", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ rpm_limit: 60, models: [MODEL] });

  for (const reply of [
    await weir.post("/v1/chat/completions", "{", key),
    await weir.chat(key, { model: "other" }),
    await weir.chat(key, { mock: { status: 500 } }),
    await weir.get("/v1/models", key),
    await weir.get("/v1/usage", key),
  ]) {
    assert.ok(reply.headers["x-request-id"], reply.text);
    assert.equal(header(reply, "limit-requests"), 60, reply.text);
  }
});

test("waiting as told succeeds, and the wait is not much more than needed", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });

  for (const [limits, stream, needed] of [
    [{ rpm_limit: 1 }, false, MINUTE],
    [{ tpm_limit: 1000 }, false, 12 * SECOND],
    [{ tpm_limit: 1000 }, true, 12 * SECOND],
    [{ tpm_limit: 1000, rpm_limit: 1 }, false, MINUTE],
  ]) {
    const key = await weir.makeKey(limits);
    assertServed(await weir.chat(key, costing(600)));
    const refusal = await weir.chat(key, { ...costing(600), stream });

    assertRateLimited(refusal);
    const wait = Number(refusal.headers["retry-after-ms"]);
    assertBetween(wait, needed, needed * 1.2);
    assert.equal(refusal.headers["retry-after"], String(Math.ceil(wait / SECOND)));
    assert.notEqual(refusal.headers["x-should-retry"], "false");
    clock.advance(wait);
    assertServed(await weir.chat(key, costing(600)));
  }
});

test("callers refused together are told different waits", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ rpm_limit: 1 });
  await weir.chat(key);

  const refusals = await serial(20, () => weir.chat(key));

  assert.ok(new Set(refusals.map(({ headers }) => headers["retry-after-ms"])).size > 1);
});

test("when only holds are in the way, the wait is short", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ tpm_limit: 1000 });
  weir.beginChat(key, { max_tokens: 900, mock: { hold: true } });
  await provider.untilHeld(1);

  const refusal = await weir.chat(key, { max_tokens: 900 });

  assertRateLimited(refusal);
  assertBetween(Number(refusal.headers["retry-after-ms"]), 1, 5 * SECOND);
});

/** The official client with its default retries, and the status of each attempt that it makes. */
function retryingClient(weir, key) {
  const attempts = [];
  const recording = async (...request) => {
    const response = await fetch(...request);
    attempts.push(response.status);
    return response;
  };
  return { attempts, client: weir.openai(key, { maxRetries: 2, fetch: recording }) };
}

test("the official client rides out a rate with one retry a call", async (t) => {
  const { weir } = await setup(t);
  const key = await weir.makeKey({
    limits: [{ unit: "requests", per: "second", limit: 4, burst: 1 }],
  });
  const { client, attempts } = retryingClient(weir, key);

  await serial(4, () => client.chat.completions.create(chatBody()));

  assert.match(attempts.join(" "), /^200( (429 )?200){3}$/);
});

test("the official client does not retry a spent quota", async (t) => {
  const { weir } = await setup(t, { now: "2027-01-13T23:59:59Z" });
  const key = await weir.makeKey({ limits: [{ unit: "requests", per: "day", limit: 1 }] });
  const { client, attempts } = retryingClient(weir, key);

  await client.chat.completions.create(chatBody());
  await assert.rejects(client.chat.completions.create(chatBody()), {
    status: 429,
    code: "insufficient_quota",
  });

  assert.deepEqual(attempts, [200, 429]);
});
