import assert from "node:assert/strict";
import net from "node:net";
import { test } from "node:test";
import {
  assertBetween,
  assertError,
  assertHas,
  chatBody,
  deployment,
  listen,
  MASTER_KEY,
  MODEL,
  NOON,
  PROVIDER_KEY,
  setup,
} from "./support/index.ts";

const limits = [
  { unit: "tokens", per: "minute", limit: 100_000 },
  { unit: "tokens", per: "day", limit: 100_000 },
  { unit: "usd", per: "day", limit: 1 },
  { unit: "requests", per: "day", limit: 100 },
  { unit: "requests", per: "minute", limit: 100 },
];

/** Makes one failing call, checks that it cost only a request of the rate, and gives the reply. */
async function failingCall(t, fields, params = {}) {
  const config = (provider) => ({
    model_list: [deployment(provider, MODEL, params)],
    router_settings: { num_retries: 0 },
  });
  const { weir } = await setup(t, { now: NOON, config });
  const key = await weir.makeKey({ limits });

  const reply = await weir.chat(key, fields);

  for (const { unit, per } of limits) {
    const used = unit === "requests" && per === "minute" ? 1 : 0;
    assertHas(await weir.limit(key, { unit, per }), { unit, per, used, held: 0 });
  }
  const rows = await weir.spendLogs(key);
  assert.equal(rows.length, 1);
  assertHas(rows[0], {
    request_id: reply.headers["x-request-id"],
    status: "failure",
    total_tokens: 0,
    spend: 0,
  });
  return reply;
}

for (const [status, code] of [
  [400, "context_length_exceeded"],
  [429, "rate_limit_exceeded"],
]) {
  for (const stream of [false, true]) {
    test(`a provider's ${status} passes through, free (stream: ${stream})`, async (t) => {
      const error = { message: "In the provider's own words.", type: "theirs", code };
      const reply = await failingCall(t, { stream, mock: { status, error } });

      assert.equal(reply.status, status);
      assert.deepEqual(reply.body, { error });
    });
  }
}

test("a provider's retry hint passes through with its 429", async (t) => {
  const reply = await failingCall(t, { mock: { status: 429, headers: { "retry-after": "7" } } });

  assertBetween(Number(reply.headers["retry-after"]), 7, 8);
});

for (const status of [500, 503]) {
  test(`a provider's ${status} keeps its status, and is free`, async (t) => {
    assertError(await failingCall(t, { mock: { status } }), status);
  });
}

for (const [status, code] of [
  [401, "invalid_api_key"],
  [402, null],
  [403, null],
  [429, "insufficient_quota"],
]) {
  test(`a ${status} about the operator's account is a 502 that keeps its key`, async (t) => {
    const error = { message: `Trouble with the key ${PROVIDER_KEY}.`, type: code, code };
    const reply = await failingCall(t, { mock: { status, error } });

    assertError(reply, 502);
    assert.ok(!reply.text.includes(PROVIDER_KEY), reply.text);
  });
}

test("a connection cut before or during a plain reply is a free 502", async (t) => {
  assertError(await failingCall(t, { mock: { fault: "cut" } }), 502);
  assertError(await failingCall(t, { mock: { fault: "cut", faultAfter: 0 } }), 502);
});

test("a plain reply that is not JSON is a free 502", async (t) => {
  assertError(await failingCall(t, { mock: { fault: "end", faultAfter: 0 } }), 502);
});

test("a provider that does not speak HTTP is a free 502", async (t) => {
  const port = await listen(
    t,
    net.createServer((socket) => socket.end("hello\r\n\r\n")),
  );

  assertError(await failingCall(t, {}, { api_base: `http://127.0.0.1:${port}/v1` }), 502);
});

test("silence is a free 504", async (t) => {
  assertError(await failingCall(t, { mock: { fault: "silence" } }, { timeout: 0.1 }), 504);
});

for (const fault of ["cut", "silence", "error", "end"]) {
  test(`a stream that breaks (${fault}) ends with one error event, and is free`, async (t) => {
    const params = fault === "silence" ? { stream_timeout: 0.7 } : {};
    const reply = await failingCall(t, { stream: true, mock: { fault, faultAfter: 4 } }, params);

    assert.equal(reply.status, 200);
    assert.equal(reply.events.filter((event) => event.choices).length, 4);
    assert.equal(reply.events.filter((event) => event.error).length, 1);
    assert.ok(reply.events.at(-1).error.message);
  });
}

test("the official client throws when a stream ends early", async (t) => {
  const { weir } = await setup(t);
  const body = chatBody({ stream: true, mock: { fault: "end", faultAfter: 4 } });
  const chunks = [];

  await assert.rejects(async () => {
    for await (const chunk of await weir.openai(MASTER_KEY).chat.completions.create(body)) {
      chunks.push(chunk);
    }
  });
  assert.equal(chunks.length, 4);
});

test("a provider's key does not come back in an error that passes through", async (t) => {
  const error = { message: `Bad request with the key ${PROVIDER_KEY}.` };

  for (const mock of [
    { status: 400, error },
    { fault: "error", faultAfter: 2, error },
  ]) {
    const reply = await failingCall(t, { stream: true, mock });
    assert.ok(!reply.text.includes(PROVIDER_KEY), reply.text);
  }
});
