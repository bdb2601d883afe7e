import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertServed,
  chatBody,
  deployment,
  MASTER_KEY,
  MODEL,
  ok,
  PATIENCE_MS,
  PROVIDER_KEY,
  promptOf,
  setup,
  startProvider,
  until,
  WORD,
} from "./support/index.ts";

const request = { model: MODEL, messages: promptOf(10) };

test("the official client gets a completion, and the ledger its usage", async (t) => {
  const { weir } = await setup(t);
  const key = await weir.makeKey();

  const completion = await weir.openai(key).chat.completions.create({ ...request, n: 2 });

  assert.deepEqual(
    completion.choices.map(({ message }) => message.content),
    [WORD.repeat(10), WORD.repeat(10)],
  );
  const rows = await weir.spendLogs(key);
  assert.equal(rows.length, 1);
  assertHas(rows[0], {
    request_id: completion._request_id,
    prompt_tokens: 10,
    completion_tokens: 20,
    status: "success",
  });
});

test("the official client gets each event before the provider sends the next", async (t) => {
  const { weir, provider } = await setup(t, { provider: { behaviour: { hold: 2 } } });
  const client = weir.openai(await weir.makeKey(), { timeout: PATIENCE_MS });
  const stream = await client.chat.completions.create({ ...request, stream: true });

  let text = "";
  const reading = (async () => {
    for await (const chunk of stream) text += chunk.choices[0].delta.content ?? "";
  })();
  await until(() => text === WORD);
  provider.release();

  await reading;
  assert.equal(text, WORD.repeat(10));
});

test("usage is asked of the provider, and shown only to callers who asked", async (t) => {
  const { weir, provider } = await setup(t, { provider: { behaviour: { promptTokens: 77 } } });
  const key = await weir.makeKey();
  const usageIn = (reply) => reply.events.filter((event) => event.choices?.length === 0);

  for (const stream_options of [undefined, null, {}, { include_usage: false }]) {
    const reply = await weir.chat(key, { stream: true, stream_options });
    assert.match(reply.headers["content-type"], /^text\/event-stream/);
    assert.equal(provider.last.body.stream_options.include_usage, true);
    assert.deepEqual(usageIn(reply), []);
    assert.equal(reply.events.at(-1), "[DONE]");
  }
  const asked = await weir.chat(key, { stream: true, stream_options: { include_usage: true } });

  assert.deepEqual(
    usageIn(asked).map(({ usage }) => usage.total_tokens),
    [87],
  );
  assert.deepEqual(
    (await weir.spendLogs(key)).map((row) => row.total_tokens),
    Array(5).fill(87),
  );
});

test("stream_options keeps its other members, and is not added to a plain call", async (t) => {
  const { weir, provider } = await setup(t);

  await weir.chat(MASTER_KEY, { stream: true, stream_options: { include_obfuscation: false } });
  assert.deepEqual(provider.last.body.stream_options, {
    include_obfuscation: false,
    include_usage: true,
  });

  await weir.chat(MASTER_KEY);
  assert.deepEqual(provider.last.body, { ...request, model: "gpt-4o-mini" });
});

test("unknown fields reach the provider byte for byte", async (t) => {
  const { weir, provider } = await setup(t);
  const unknown = String.raw`"seed": 12345678901234567890123, "x":{ "model":"\u00e9é😀", "p":1.10e0 }`;

  const body = `{${unknown},${JSON.stringify(chatBody({ stream: true })).slice(1)}`;
  assertServed(await weir.post("/v1/chat/completions", body));

  assert.ok(provider.last.text.includes(unknown), provider.last.text);
  assert.equal(provider.last.body.model, "gpt-4o-mini");
});

test("the provider gets its own key, and nothing that identifies the caller's", async (t) => {
  const { weir, provider } = await setup(t);
  const key = await weir.makeKey();

  const headers = { "x-api-key": key, cookie: `key=${key}`, "accept-encoding": "gzip" };
  assertServed(await weir.chat(key, {}, headers));

  assert.equal(provider.last.headers.authorization, `Bearer ${PROVIDER_KEY}`);
  assert.doesNotMatch(provider.last.headers["accept-encoding"] ?? "", /gzip/);
  assert.ok(!JSON.stringify(provider.last).includes(key));
});

test("a caller cannot choose the provider's address or key", async (t) => {
  const { weir, provider } = await setup(t);
  const other = await startProvider(t);

  await weir.chat(MASTER_KEY, { api_base: other.url, base_url: other.url, api_key: "sk-mine" });

  assert.equal(other.connections, 0);
  for (const { headers } of provider.requests) {
    assert.equal(headers.authorization, `Bearer ${PROVIDER_KEY}`);
  }
});

test("the provider's request id and rate-limit headers are not passed off as weir's", async (t) => {
  const headers = { "x-request-id": "theirs", "x-ratelimit-limit-requests": "9999" };
  const { weir } = await setup(t, { provider: { behaviour: { headers } } });

  const reply = await weir.chat(await weir.makeKey({ rpm_limit: 5 }));

  assert.doesNotMatch(reply.headers["x-request-id"], /theirs/);
  assert.equal(reply.headers["x-ratelimit-limit-requests"], "5");
});

test("/v1/models lists what the key may use, and the rest is refused", async (t) => {
  const config = (provider) => ({
    model_list: [MODEL, "other"].map((name) => deployment(provider, name)),
  });
  const { weir, provider } = await setup(t, { config });
  const key = await weir.makeKey({ models: [MODEL] });

  assert.deepEqual(
    (await weir.openai(key).models.list()).data.map(({ id }) => id),
    [MODEL],
  );
  assertError(await weir.chat(key, { model: "other" }), 403, "model_not_allowed");
  assert.match(assertError(await weir.chat(MASTER_KEY, { model: "absent" }), 404), /absent/);
  assertError(await weir.chat("sk-unknown"), 401, "invalid_api_key");
  assertError(await weir.request("GET", "/v1/models"), 401, "invalid_api_key");
  assert.equal(provider.calls, 0);
});

test("OpenAI's routes also work without /v1", async (t) => {
  const { weir } = await setup(t);

  assertServed(await weir.post("/chat/completions", request));
  assert.equal(ok(await weir.get("/models")).object, "list");
});
