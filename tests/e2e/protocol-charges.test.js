// Charges are [input tokens, output tokens, millionths of a dollar], at CACHE_PRICES.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertHas, assertServed, deployment, until } from "./support/index.ts";
import {
  assertCharge,
  eventsOf,
  rowOf,
  STREAMING,
  setupProtocols,
  usualModels,
  wire,
} from "./support/protocols.ts";

const { chatDeltas, choiceChunks, chunk, DONE } = wire;
const PLAIN = [700, 30, 760];
const USAGE = { prompt_tokens: 700, completion_tokens: 30, total_tokens: 730 };

const withCrlf = (events) => events.map((event) => event.replaceAll("\n", "\r\n"));

function setupCharges(t) {
  const models = (provider) => [
    ...usualModels(provider, { api_key: "sk-another-account" }),
    deployment(provider, "listed-gpt", { model: "openai/gpt-4o" }),
    deployment(provider, "opus", { model: "anthropic/claude-opus-5" }),
    deployment(provider, "haiku", { model: "anthropic/claude-haiku-4-5" }),
  ];
  return setupProtocols(t, { models });
}

/** The stream is sent an event at a time, and then with CRLF in pieces that split its lines. */
async function checkStream({ weir, provider, call }, protocol, events, charge, fields = {}) {
  for (const reply of [{ events }, { events: withCrlf(events), pieceBytes: 37 }]) {
    provider.next(reply);
    const stream = await call(protocol, { ...fields, stream: true });
    assertServed(stream);
    assert.ok(stream.text.endsWith(reply.events.at(-1)), stream.text);
    assertCharge(await rowOf(weir, stream), charge);
  }
}

async function checkWhole({ weir, provider, call }, protocol, body, charge, fields = {}) {
  provider.next({ body });
  const reply = await call(protocol, fields);
  assertServed(reply);
  assert.equal(reply.text, typeof body === "string" ? body : JSON.stringify(body));
  assertCharge(await rowOf(weir, reply), charge);
  assert.equal(Math.round(reply.headers["x-litellm-response-cost"] * 1e9), charge[2] * 1000);
}

async function checkBoth(gateway, protocol, answer, charge, fields) {
  await checkWhole(gateway, protocol, wire[protocol].whole(answer), charge, fields);
  await checkStream(gateway, protocol, wire[protocol].events(answer), charge, fields);
}

test("OpenAI's details are parts of its totals", async (t) => {
  const gateway = await setupCharges(t);
  const input = { cached_tokens: 400, cache_write_tokens: 200 };
  const output = { reasoning_tokens: 20, rejected_prediction_tokens: 5 };
  const charge = [700, 30, 100 + 40 + 250 + 60];

  const usage = { ...USAGE, prompt_tokens_details: input, completion_tokens_details: output };
  await checkBoth(gateway, "chat", { usage }, charge);
  await checkBoth(gateway, "completions", { usage }, charge);
  const details = { input_tokens_details: input, output_tokens_details: output };
  const totals = { input_tokens: 700, output_tokens: 30, total_tokens: 730 };
  await checkBoth(gateway, "responses", { usage: { ...totals, ...details } }, charge);

  assertHas(await gateway.weir.limit(gateway.key), { used: 9 * 730, held: 0 });
});

test("embeddings are charged for input alone, however long the reply", async (t) => {
  const gateway = await setupCharges(t);

  for (const answer of [{}, { count: 2048 }, { count: 2048, base64: true }]) {
    await checkWhole(gateway, "embeddings", wire.embeddings.whole(answer), [700, 0, 700]);
  }
});

test("an incomplete response is charged, and a failed one is not", async (t) => {
  const gateway = await setupCharges(t);
  const incomplete = { status: "incomplete", incomplete_details: { reason: "max_output_tokens" } };
  const failed = { status: "failed", error: { code: "server_error", message: "It broke." } };

  await checkBoth(gateway, "responses", incomplete, PLAIN);
  await checkBoth(gateway, "responses", failed, [0, 0, 0]);
});

test("a response is priced by the tier that it reports, and by its searches", async (t) => {
  const gateway = await setupCharges(t);
  const search = { id: "ws_1", type: "web_search_call", status: "completed" };
  const output = [search, ...wire.responses.whole().output];
  const asked = { model: "listed-gpt", service_tier: "priority" };
  const listed = 700 * 2.5 + 30 * 10;

  await checkBoth(gateway, "responses", { service_tier: "default" }, [700, 30, listed], asked);
  await checkBoth(gateway, "responses", { output }, [700, 30, listed + 10_000], {
    model: asked.model,
  });
});

test("Anthropic's three input counts add up, each at its own price", async (t) => {
  const gateway = await setupCharges(t);
  const plain = { input_tokens: 100, output_tokens: 30 };
  const usage = {
    ...plain,
    cache_read_input_tokens: 400,
    cache_creation_input_tokens: 200,
    cache_creation: { ephemeral_5m_input_tokens: 120, ephemeral_1h_input_tokens: 80 },
    output_tokens_details: { thinking_tokens: 20 },
  };
  const nulls = { ...plain, cache_read_input_tokens: null, cache_creation_input_tokens: null };

  await checkBoth(gateway, "messages", { usage }, [700, 30, 100 + 40 + 150 + 160 + 60]);
  await checkBoth(gateway, "messages", { usage: nulls }, [100, 30, 160]);
});

test("message_delta's counts overwrite those of message_start, unless null", async (t) => {
  const usage = { input_tokens: 100, cache_read_input_tokens: 400, output_tokens: 1 };
  const lastUsage = { input_tokens: 300, cache_read_input_tokens: null, output_tokens: 30 };
  const events = wire.messages.events({ usage, lastUsage });

  await checkStream(await setupCharges(t), "messages", events, [700, 30, 300 + 40 + 60]);
});

test("Anthropic's searches, speed, region and iterations are charged", async (t) => {
  const gateway = await setupCharges(t);
  const top = { input_tokens: 700, output_tokens: 30 };
  const check = (model, more, charge) =>
    checkBoth(gateway, "messages", { usage: { ...top, ...more } }, charge, { model });
  const opus = 700 * 5 + 30 * 25;
  const haiku = 700 + 30 * 5;
  const own = { type: "message", ...top };
  const other = { input_tokens: 1000, output_tokens: 100 };

  await check("opus", { server_tool_use: { web_search_requests: 2 } }, [700, 30, opus + 20_000]);
  await check("opus", { speed: "fast", inference_geo: "us" }, [700, 30, (opus * 22) / 10]);
  const compaction = { type: "compaction", ...other };
  await check("haiku", { iterations: [compaction, own] }, [1700, 130, haiku + 1500]);
  const advisor = { type: "advisor_message", model: "claude-opus-5", ...other };
  await check("haiku", { iterations: [own, advisor] }, [1700, 130, haiku + 7500]);
  const declined = { type: "message", model: "claude-haiku-4-5", ...other };
  const fallback = { ...own, type: "fallback_message", model: "claude-opus-5" };
  await check("haiku", { iterations: [declined, fallback] }, [1700, 130, 1500 + opus]);
});

test("each compatible server's way of reporting gives one right charge", async (t) => {
  const gateway = await setupCharges(t);
  const text = choiceChunks(chatDeltas(), "stop");
  const finishWith = (fields) => [...text.slice(0, -1), ...choiceChunks([], "stop", fields), DONE];
  const check = (events, charge = PLAIN) => checkStream(gateway, "chat", events, charge);
  const everyChunk = (usage) => [...choiceChunks(chatDeltas(), "stop", { usage }), DONE];

  await t.test("Azure", () => {
    const filter = wire.dataEvent({ id: "", model: "", choices: [], prompt_filter_results: [] });
    return check([filter, ...wire.chat.events()]);
  });
  await t.test("vLLM", () => {
    const running = everyChunk({ prompt_tokens: 700, completion_tokens: 9, total_tokens: 709 });
    return check([...running.slice(0, -1), chunk({ choices: [], usage: USAGE }), DONE]);
  });
  await t.test("llama.cpp", () =>
    check(finishWith({ usage: USAGE, timings: { prompt_n: 50, cache_n: 650, predicted_n: 30 } })),
  );
  await t.test("Ollama", () => {
    const usage = { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 };
    const zeros = choiceChunks([{ text: wire.TEXT }], "stop", { usage });
    const events = [...zeros, chunk({ choices: [], usage: USAGE }), DONE];
    return checkStream(gateway, "completions", events, PLAIN);
  });
  await t.test("DeepSeek", async () => {
    const usage = { ...USAGE, prompt_cache_hit_tokens: 600, prompt_cache_miss_tokens: 100 };
    const charge = [700, 30, 100 + 60 + 60];
    await check([": keep-alive\n\n", ...finishWith({ usage })], charge);
    await checkWhole(
      gateway,
      "chat",
      `\n\n\n${JSON.stringify(wire.chat.whole({ usage }))}`,
      charge,
    );
  });
  await t.test("Groq", async () => {
    await check(finishWith({ x_groq: { usage: USAGE } }));
    await check(finishWith({ x_groq: { usage: USAGE }, usage: USAGE }));
  });
  await t.test("OpenRouter", () =>
    check([": OPENROUTER PROCESSING\n\n", ...wire.chat.events({ usage: { ...USAGE, cost: 5 } })]),
  );
  await t.test("Gemini", () =>
    check(everyChunk({ prompt_tokens: 9, completion_tokens: 1, total_tokens: 103 }), [9, 94, 197]),
  );
});

test("a stream arrives byte for byte, though sent a byte at a time", async (t) => {
  const { weir, provider, call } = await setupProtocols(t);

  for (const protocol of ["responses", "messages"]) {
    const events = withCrlf(wire[protocol].events({ tool: true }));
    provider.next({ events, pieceBytes: 1 });
    const reply = await call(protocol, { stream: true });

    assert.equal(reply.text, events.join(""));
    assertCharge(await rowOf(weir, reply), PLAIN);
  }
});

test("a caller that hangs up pays for the input and the output so far", async (t) => {
  const { weir, provider, key, begin } = await setupProtocols(t);
  // Messages reports its input at the start. That of the others is weir's count.
  const charges = {
    chat: [8, 4, 16],
    completions: [1, 4, 9],
    responses: [7, 4, 15],
    messages: [700, 4, 708],
  };

  for (const [index, protocol] of STREAMING.entries()) {
    const holdAt = wire[protocol].events().findLastIndex((event) => event.includes('" the"')) + 1;
    provider.next({ holdAt });
    const stream = begin(protocol, { stream: true });
    await until(() => eventsOf(stream).length === holdAt);
    stream.hangUp();

    await weir.untilLogged(key, index + 1);
    assertCharge(await rowOf(weir, stream), charges[protocol], true);
  }
  assert.equal((await weir.limit(key)).held, 0);
});
