import assert from "node:assert/strict";
import { test } from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { assertHas, assertServed } from "./support/index.ts";
import {
  anthropic,
  callerOf,
  chargesOf,
  collect,
  daily,
  PROTOCOLS,
  ROUTES,
  STREAMING,
  setupProtocols,
  wire,
} from "./support/protocols.ts";

const { TEXT, TOOL } = wire;
const SCHEMA = { type: "object", properties: { city: { type: "string" } } };
const times = (count) => Array(count).fill([700, 30]);

/** Calls a route through its official client. */
function create(weir, key, protocol, fields = {}, options = {}) {
  const client =
    protocol === "messages" ? anthropic(weir, key, options) : weir.openai(key, options);
  const resource = protocol === "chat" ? client.chat.completions : client[protocol];
  return resource.create({ ...ROUTES[protocol].body, ...fields });
}

/** Client options that allow retries and note the status of each attempt. */
function retrying(statuses, afterEach = () => {}) {
  const watched = async (...request) => {
    const response = await fetch(...request);
    statuses.push(response.status);
    afterEach(response);
    return response;
  };
  return { maxRetries: 2, fetch: watched };
}

const sdkOf = (protocol) => (protocol === "messages" ? Anthropic : OpenAI);

test("chat: a tool call, whole and streamed, and its result", async (t) => {
  const { weir, provider, key } = await setupProtocols(t);
  const { completions } = weir.openai(key).chat;
  const { body } = ROUTES.chat;
  const tools = [{ type: "function", function: { name: TOOL.name, parameters: SCHEMA } }];

  const whole = await completions.create({ ...body, tools });
  const streamed = await completions.stream({ ...body, tools }).finalChatCompletion();
  for (const { choices } of [whole, streamed]) {
    assert.deepEqual(JSON.parse(choices[0].message.tool_calls[0].function.arguments), TOOL.input);
  }
  const result = { role: "tool", tool_call_id: TOOL.id, content: "Sunny" };
  const messages = [...body.messages, whole.choices[0].message, result];
  assert.equal(await completions.stream({ ...body, messages }).finalContent(), TEXT);

  assert.deepEqual(provider.last.body.messages, messages);
  assert.deepEqual(await chargesOf(weir, key), times(3));
});

test("responses: a tool call, whole and streamed, and its result", async (t) => {
  const { weir, provider, key } = await setupProtocols(t);
  const { responses } = weir.openai(key);
  const { body } = ROUTES.responses;
  const tools = [{ type: "function", name: TOOL.name, parameters: SCHEMA }];

  const whole = await responses.create({ ...body, tools });
  const streamed = await responses.stream({ ...body, tools }).finalResponse();
  for (const { output } of [whole, streamed]) {
    assert.deepEqual(JSON.parse(output[0].arguments), TOOL.input);
  }
  const input = [{ type: "function_call_output", call_id: TOOL.id, output: "Sunny" }];
  const next = { ...body, input, previous_response_id: streamed.id };
  assert.equal((await responses.create(next)).output_text, TEXT);

  assert.deepEqual(provider.last.body, { ...next, model: "gpt-4o" });
  assert.deepEqual(await chargesOf(weir, key), times(3));
});

test("messages: a tool call, whole and streamed, and its result", async (t) => {
  const { weir, provider, key } = await setupProtocols(t);
  const client = anthropic(weir, key);
  const { body } = ROUTES.messages;
  const tools = [{ name: TOOL.name, input_schema: SCHEMA }];

  const whole = await client.messages.create({ ...body, tools });
  const streamed = await client.messages.stream({ ...body, tools }).finalMessage();
  for (const { content } of [whole, streamed]) assertHas(content[0], TOOL);
  const result = { type: "tool_result", tool_use_id: TOOL.id, content: "Sunny" };
  const messages = [
    ...body.messages,
    { role: "assistant", content: whole.content },
    { role: "user", content: [result] },
  ];
  assert.equal(await client.beta.messages.stream({ ...body, messages }).finalText(), TEXT);

  assert.deepEqual(provider.last.body, { ...body, messages, model: "claude-opus-5", stream: true });
  assert.equal(provider.last.headers["anthropic-version"], "2026-10-21");
  assert.deepEqual(await chargesOf(weir, key), times(3));
});

test("completions, whole and streamed, and embeddings", async (t) => {
  const { weir, provider, key } = await setupProtocols(t);

  assert.equal((await create(weir, key, "completions")).choices[0].text, TEXT);
  const chunks = await collect(create(weir, key, "completions", { stream: true }));
  assert.equal(chunks.map(({ choices }) => choices[0].text).join(""), TEXT);
  assert.deepEqual(provider.last.body.stream_options, { include_usage: true });
  assert.deepEqual((await create(weir, key, "embeddings")).data[0].embedding, wire.VECTOR);

  const rows = await weir.spendLogs(key);
  assert.deepEqual(rows.map((row) => row.total_tokens).sort(), [700, 730, 730]);
  assert.equal(new Set(rows.map((row) => row.call_type)).size, 2);
});

test("counting tokens is free, and works with a spent quota", async (t) => {
  const limits = [daily("tokens", 500), daily("requests", 1)];
  const { weir, provider, key, call } = await setupProtocols(t, { key: { limits } });
  assertServed(await call("messages"));
  const { model, messages } = ROUTES.messages.body;

  const counted = await anthropic(weir, key).messages.countTokens({ model, messages });
  assert.equal(counted.input_tokens, 700);
  assertHas(provider.last, {
    url: "/v1/messages/count_tokens",
    body: { model: "claude-opus-5", messages },
  });
  const { inputTokens } = weir.openai(key).responses;
  assert.equal((await inputTokens.count(ROUTES.responses.body)).input_tokens, 700);

  assert.deepEqual(await chargesOf(weir, key), times(1));
  assertHas(await weir.limit(key, { unit: "requests" }), { used: 1, held: 0 });
});

test("both clients list the models", async (t) => {
  const { weir, key } = await setupProtocols(t);

  for (const { models } of [weir.openai(key), anthropic(weir, key)]) {
    const listed = await collect(models.list());
    assert.deepEqual(listed.map(({ id }) => id).sort(), ["claude", "gpt"]);
    assert.equal((await models.retrieve("claude")).id, "claude");
  }
});

test("refusals are each client's typed errors, on every route", async (t) => {
  const { weir, provider, key } = await setupProtocols(t);
  const narrow = await weir.makeKey({ models: ["another"] });

  for (const protocol of PROTOCOLS) {
    for (const [caller, fields, name, type, code] of [
      ["sk-unknown", {}, "AuthenticationError", "authentication_error", "invalid_api_key"],
      [narrow, {}, "PermissionDeniedError", "permission_error", "model_not_allowed"],
      [key, { model: "absent" }, "NotFoundError", "not_found_error", "model_not_found"],
      [key, { model: 7 }, "BadRequestError", "invalid_request_error", "invalid_request"],
    ]) {
      await assert.rejects(create(weir, caller, protocol, fields), (error) => {
        assert.ok(error instanceof sdkOf(protocol)[name], `${protocol}: ${error}`);
        assertHas(error, protocol === "messages" ? { type } : { code });
        assert.ok(error.requestID);
        return true;
      });
    }
  }
  assert.deepEqual(provider.requests, []);
});

test("a client that waits as long as a rate refusal says is then served", async (t) => {
  const { weir, clock } = await setupProtocols(t);
  const limits = [{ unit: "requests", per: "second", limit: 20, burst: 1 }];
  const passTime = ({ headers }) => clock.advance(Number(headers.get("retry-after-ms")));

  for (const protocol of PROTOCOLS) {
    const { key, call } = callerOf(weir, await weir.makeKey({ limits }));
    assertServed(await call(protocol));
    await assert.rejects(create(weir, key, protocol), sdkOf(protocol).RateLimitError);

    const statuses = [];
    await create(weir, key, protocol, {}, retrying(statuses, passTime));
    assert.deepEqual(statuses, [429, 200]);
  }
});

test("no client retries a spent quota", async (t) => {
  const { weir, key, call } = await setupProtocols(t, { key: { limits: [daily("requests", 1)] } });
  assertServed(await call("chat"));

  for (const protocol of PROTOCOLS) {
    const statuses = [];
    const type = protocol === "messages" ? "billing_error" : "insufficient_quota";
    await assert.rejects(create(weir, key, protocol, {}, retrying(statuses)), {
      status: 429,
      type,
    });
    assert.deepEqual(statuses, [429]);
  }
});

test("a stream that breaks off throws in the client, and is free", async (t) => {
  const { weir, provider, key } = await setupProtocols(t);

  for (const protocol of STREAMING) {
    const events = wire[protocol].events().slice(0, 4);
    const halfEvent = events[3].slice(0, -12);
    for (const reply of [
      { events },
      { events, cut: true },
      { events: [...events, halfEvent], cut: true },
    ]) {
      provider.next(reply);
      const stream = await create(weir, key, protocol, { stream: true });
      await assert.rejects(collect(stream), sdkOf(protocol).APIError, protocol);
    }
  }
  assertHas(await weir.limit(key), { used: 0, held: 0 });
});

test("a stream that falls silent throws in the client", async (t) => {
  const config = { router_settings: { num_retries: 0, stream_timeout: 1 } };
  const { weir, provider, key } = await setupProtocols(t, { config, realTime: true });

  const ends = [];
  for (const protocol of STREAMING) {
    provider.next({ holdAt: 4 });
    const stream = await create(weir, key, protocol, { stream: true });
    ends.push(assert.rejects(collect(stream), sdkOf(protocol).APIError, protocol));
  }
  await Promise.all(ends);

  assertHas(await weir.limit(key), { used: 0, held: 0 });
});

test("a provider's error event throws in the client with its words, and is free", async (t) => {
  const { weir, provider, key } = await setupProtocols(t);
  const message = "Too busy";

  for (const [protocol, event] of [
    ["chat", wire.dataEvent({ error: { code: 502, message } })],
    ["chat", wire.chunk({ choices: [], x_groq: { error: message } })],
    ["completions", wire.dataEvent({ error: { message } })],
    ["responses", wire.namedEvent("error", { code: "server_error", message, param: null })],
    ["messages", wire.namedEvent("error", { error: { type: "overloaded_error", message } })],
  ]) {
    provider.next({ events: [...wire[protocol].events().slice(0, 4), event] });
    await assert.rejects(collect(create(weir, key, protocol, { stream: true })), /Too busy/, event);
  }
  assertHas(await weir.limit(key), { used: 0, held: 0 });
});
