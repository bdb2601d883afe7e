import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertBetween,
  assertError,
  assertServed,
  deployment,
  promptOf,
  WORD,
} from "./support/index.ts";
import { callerOf, daily, rowOf, setupProtocols, usualModels, wire } from "./support/protocols.ts";

/** Gives what a call holds of a new key's one limit while the provider works on it. */
async function setupHolds(t, options) {
  const gateway = await setupProtocols(t, options);
  const { weir, provider } = gateway;
  const held = async (limit, protocol, fields) => {
    const { key, begin } = callerOf(weir, await weir.makeKey({ limits: [limit] }));
    provider.next({ holdAt: 0 });
    const call = begin(protocol, fields);
    await Promise.race([provider.untilHeld(), call.done.then(assertServed)]);
    const standing = await weir.limit(key);
    provider.release();
    assertServed(await call.done);
    assert.equal((await weir.limit(key)).held, 0);
    return standing.held;
  };
  return { ...gateway, held };
}

/** The start of a PNG of this size, padded to 300 KB, in base64. */
function png(width, height) {
  const bytes = Buffer.alloc(300_000, "pixels");
  bytes.write("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "latin1");
  bytes.writeUInt32BE(width, 16);
  bytes.writeUInt32BE(height, 20);
  return bytes.toString("base64");
}

const asking = (...content) => [{ role: "user", content }];
// While limits are roomy, text is held at its length in bytes.
const ENVELOPE = 300;

test("output is held for every choice and prompt, at the largest cap", async (t) => {
  const { held } = await setupHolds(t);

  for (const [protocol, fields, expected] of [
    ["chat", { max_tokens: 100, n: 5 }, 500],
    ["chat", { max_completion_tokens: 300 }, 300],
    ["chat", { max_tokens: 100, n_predict: 900 }, 900],
    ["completions", { max_tokens: 100, n: 2, best_of: 7 }, 700],
    ["completions", { max_tokens: 100, n: 2, prompt: ["a", "b", "c"] }, 600],
    ["completions", { max_tokens: 100, prompt: [1, 2, 3] }, 100],
    ["completions", { max_tokens: 100, prompt: [[1, 2], [3]] }, 200],
    ["responses", { max_output_tokens: 250 }, 250],
    ["responses", {}, 16_384],
    ["messages", { max_tokens: 2000 }, 2000],
    ["messages", { max_tokens: 0 }, 0],
    ["embeddings", {}, 0],
  ]) {
    const label = `${protocol} ${JSON.stringify(fields)}`;
    assert.equal(await held(daily("output_tokens"), protocol, fields), expected, label);
  }
});

test("an image is held at its model's price in tokens, not as base64 text", async (t) => {
  const { held } = await setupHolds(t);
  const data = png(1024, 1024);
  const url = `data:image/png;base64,${data}`;
  const image = (image_url) => ({ messages: asking({ type: "image_url", image_url }) });
  const source = { type: "base64", media_type: "image/png", data };

  for (const [protocol, fields, tokens] of [
    ["chat", image({ url }), 85 + 4 * 170],
    ["chat", image({ url, detail: "low" }), 85],
    ["chat", image({ url: "https://images.invalid/cat.png" }), 85 + 8 * 170],
    ["responses", { input: asking({ type: "input_image", image_url: url }) }, 85 + 4 * 170],
    ["messages", { messages: asking({ type: "image", source }) }, 37 * 37],
  ]) {
    assertBetween(await held(daily("input_tokens"), protocol, fields), tokens, tokens + ENVELOPE);
    // A limit this tight makes weir count the text too.
    const tight = { unit: "input_tokens", per: "minute", limit: 1500 };
    assertBetween(await held(tight, protocol, fields), tokens, tokens + 20);
  }
});

test("files and audio are held by pages and seconds, not as base64 text", async (t) => {
  const { held } = await setupHolds(t);
  const input = daily("input_tokens");
  const data = btoa(`%PDF-1.4\n${"<< /Type /Page >>\n".repeat(3)}${"\0".repeat(300_000)}`);
  const source = { type: "base64", media_type: "application/pdf", data };
  const file = { type: "input_file", file_data: `data:application/pdf;base64,${data}` };
  const input_audio = { format: "mp3", data: Buffer.alloc(300_000, 255).toString("base64") };

  const document = { messages: asking({ type: "document", source }) };
  assertBetween(await held(input, "messages", document), 3 * 1500, 3 * 8000);
  assertBetween(await held(input, "responses", { input: asking(file) }), 3 * 1000, 3 * 8000);
  const audio = { messages: asking({ type: "input_audio", input_audio }) };
  assertBetween(await held(input, "chat", audio), ENVELOPE, 3000);
});

test("tools, instructions and every embedding input are held", async (t) => {
  const { held } = await setupHolds(t);
  const tight = { unit: "input_tokens", per: "minute", limit: 5000 };
  const text = WORD.repeat(1000);
  const tool = { name: "look_up", description: text };

  for (const [protocol, fields, least] of [
    ["chat", { tools: [{ type: "function", function: tool }] }, 1000],
    ["responses", { instructions: text, tools: [{ type: "function", ...tool }] }, 2000],
    ["messages", { system: text, tools: [tool] }, 2000 + 810],
    ["embeddings", { input: [text, text, text] }, 3000],
    ["embeddings", { input: [Array(900).fill(279)] }, 900],
  ]) {
    assertBetween(await held(tight, protocol, fields), least, least + 50);
  }
});

test("dollars are held at the dearest price that the request allows", async (t) => {
  const models = (provider) => usualModels(provider, { input_cost_per_token: 0 });
  const { held } = await setupHolds(t, { models });
  const dollars = (fields) =>
    held(daily("usd", 100), "messages", { max_tokens: 100_000, ...fields });

  assertBetween(await dollars({}), 0.2, 0.201);
  assertBetween(await dollars({ speed: "fast" }), 0.4, 0.401);
  const tools = [{ type: "web_search_20250305", name: "web_search", max_uses: 5 }];
  assertBetween(await dollars({ tools }), 0.25, 0.26);
});

test("a cap is lowered to what a quota has left, but never under a thinking budget", async (t) => {
  const { provider, call } = await setupProtocols(t, {
    key: { limits: [daily("output_tokens", 3000)] },
  });
  const thinking = { type: "enabled", budget_tokens: 4000 };

  assertError(await call("messages", { max_tokens: 8000, thinking }), 429);
  const message = await call("messages", { max_tokens: 8000 });
  assert.deepEqual(
    [message.headers["x-weir-output-cap"], provider.last.body.max_tokens],
    ["3000", 3000],
  );
  const response = await call("responses");
  assert.equal(response.headers["x-weir-output-cap"], "2970");
  assert.equal(provider.last.body.max_output_tokens, 2970);
});

test("a model's reported usage corrects the count of its later prompts", async (t) => {
  const models = (provider) => [
    ...usualModels(provider),
    deployment(provider, "llama", { model: "hosted_vllm/llama" }),
  ];
  const { weir, provider, call, held } = await setupHolds(t, { models });
  const tight = { unit: "input_tokens", per: "minute", limit: 5000 };
  const usage = { prompt_tokens: 1500, completion_tokens: 1 };

  for (const model of ["llama", "gpt"]) {
    provider.next({ body: wire.chat.whole({ usage }) });
    assertServed(await call("chat", { model, messages: promptOf(1000) }));
  }

  const messages = promptOf(2000);
  provider.next({ body: wire.chat.whole({ usage: null }) });
  const unreported = await rowOf(weir, await call("chat", { model: "llama", messages }));
  assert.equal(unreported.prompt_tokens, 3000);
  assert.equal(await held(tight, "chat", { model: "llama", messages }), 3000);
  assert.equal(await held(tight, "chat", { model: "gpt", messages }), 2000);
});

test("the learned ratio corrects text, and leaves images as their rule counts them", async (t) => {
  const { provider, call, held } = await setupHolds(t);
  const tight = { unit: "input_tokens", per: "minute", limit: 5000 };
  const source = { type: "base64", media_type: "image/png", data: png(280, 2800) };
  const messages = asking({ type: "image", source });
  const before = await held(tight, "messages", { messages });

  provider.next({ body: wire.messages.whole({ usage: { input_tokens: 2000, output_tokens: 1 } }) });
  assertServed(await call("messages", { messages: promptOf(1000) }));

  assertBetween(before, 1000, 1020);
  assertBetween(await held(tight, "messages", { messages }), before + 1, before + 20);
});

test("a cap that weir assumed and the provider refuses is taken off again", async (t) => {
  const models = (provider) => [deployment(provider, "gpt", { model: "hosted_vllm/small" })];
  const { weir, provider, call } = await setupProtocols(t, {
    models,
    key: { limits: [daily("tokens", 100_000)] },
  });
  const refusal = { status: 400, body: { error: { message: "max_tokens is too large." } } };

  provider.next(refusal);
  const reply = await call("chat");

  assertServed(reply);
  assert.equal(reply.headers["x-weir-output-cap"], undefined);
  assert.deepEqual(
    provider.requests.map(({ body }) => body.max_tokens),
    [32_768, undefined],
  );
  assert.equal((await rowOf(weir, reply)).total_tokens, 730);

  provider.next(refusal);
  provider.next(refusal);
  assertError(await call("chat"), 400);
  assert.equal(provider.requests.length, 4);
});
