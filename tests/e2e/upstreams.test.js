import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertServed,
  deployment,
  PRICES,
  PROVIDER_KEY,
  serial,
  startWeir,
} from "./support/index.ts";
import {
  anthropic,
  assertCharge,
  PROTOCOLS,
  ROUTES,
  rowOf,
  ScriptedProvider,
  setupProtocols,
  usualModels,
} from "./support/protocols.ts";

const BEARER = { authorization: `Bearer ${PROVIDER_KEY}` };
const ANTHROPIC = { "x-api-key": PROVIDER_KEY };
const AZURE = { "api-key": PROVIDER_KEY };
const OLD = "max_tokens";
const NEW = "max_completion_tokens";
const DATED = { api_version: "2024-10-21" };
const AZURE_PATH = "/openai/deployments/mine";

// The model, the path of its api_base, the protocol, then the URL, credential and cap expected.
const CALLS = [
  ["openai/gpt-5", "/v1", "chat", "/v1/chat/completions", BEARER, NEW],
  ["openai/llama3", "/v1", "chat", "/v1/chat/completions", BEARER, OLD],
  ["openai/gpt-5", "/v1/", "responses", "/v1/responses", BEARER, "max_output_tokens"],
  ["openai/davinci-002", "/v1", "completions", "/v1/completions", BEARER, OLD],
  ["openai/text-embedding-3-small", "/v1", "embeddings", "/v1/embeddings", BEARER],
  [
    "azure/mine",
    "",
    "chat",
    `${AZURE_PATH}/chat/completions?api-version=2024-10-21`,
    AZURE,
    NEW,
    DATED,
  ],
  [
    "azure/mine",
    "",
    "embeddings",
    `${AZURE_PATH}/embeddings?api-version=2024-10-21`,
    AZURE,
    undefined,
    DATED,
  ],
  ["azure/mine", "", "responses", "/openai/v1/responses", AZURE, "max_output_tokens", DATED],
  ["azure/mine", "", "chat", "/openai/v1/chat/completions", AZURE, NEW, { api_version: "v1" }],
  ["anthropic/claude-opus-5", "", "messages", "/v1/messages", ANTHROPIC, OLD],
  ["anthropic/claude-opus-5", "/v1/messages", "messages", "/v1/messages", ANTHROPIC, OLD],
  ["anthropic/claude-opus-5", "", "chat", "/v1/chat/completions", BEARER, OLD],
  ["gemini/gemini-2.5-pro", "/v1beta", "chat", "/v1beta/openai/chat/completions", BEARER, OLD],
  ["gemini/gemini-embedding-001", "", "embeddings", "/v1beta/openai/embeddings", BEARER],
  ["hosted_vllm/Qwen/Qwen3-8B", "/v1", "chat", "/v1/chat/completions", BEARER, OLD],
  ["hosted_vllm/Qwen/Qwen3-8B", "/v1", "messages", "/v1/messages", BEARER, OLD],
  ["ollama/llama3:8b", "", "chat", "/v1/chat/completions", {}, OLD, { api_key: undefined }],
  ["llama_cpp/local", "/v1", "chat", "/v1/chat/completions", {}, OLD, { api_key: undefined }],
  ["deepseek/deepseek-chat", "", "chat", "/chat/completions", BEARER, OLD],
  ["deepseek/deepseek-chat", "/v1", "messages", "/anthropic/v1/messages", ANTHROPIC, OLD],
  [
    "groq/llama-3.3-70b-versatile",
    "/openai/v1",
    "chat",
    "/openai/v1/chat/completions",
    BEARER,
    NEW,
  ],
  ["openrouter/openai/gpt-4o", "/api/v1", "chat", "/api/v1/chat/completions", BEARER, OLD],
];

const pick = (object, pattern) =>
  Object.fromEntries(Object.entries(object).filter(([name]) => pattern.test(name)));

test("each provider gets its own URL, credential and cap field", async (t) => {
  const models = ({ origin }) =>
    CALLS.map(([model, base, , , , , params], index) =>
      deployment({ url: origin + base }, `m${index}`, { model, ...params }),
    );
  const { provider, key, call } = await setupProtocols(t, {
    models,
    key: { max_output_tokens: 50 },
  });

  for (const [index, [model, , protocol, url, credential, cap]] of CALLS.entries()) {
    await t.test(`${model}, ${protocol}`, async () => {
      assertServed(await call(protocol, { model: `m${index}` }, { "x-api-key": key }));

      const { headers, body } = provider.last;
      assert.equal(provider.last.url, url);
      assert.deepEqual(pick(headers, /authorization|api-key/), credential);
      assert.deepEqual(pick(body, /^max_/), cap ? { [cap]: 50 } : {});
      assert.equal(body.model, model.slice(model.indexOf("/") + 1));
    });
  }
});

test("a lowered cap is put where Ollama and llama.cpp obey it", async (t) => {
  const models = (provider) =>
    ["ollama", "llama_cpp"].map((name) => deployment(provider, name, { model: `${name}/local` }));
  const { provider, call } = await setupProtocols(t, { models, key: { max_output_tokens: 50 } });

  assertServed(await call("chat", { model: "ollama", max_completion_tokens: 900 }));
  assert.equal(provider.last.body.max_tokens, 50);
  assertServed(await call("chat", { model: "llama_cpp", max_tokens: 10, n_predict: 900 }));
  assert.equal(provider.last.body.n_predict, 50);
});

test("ANTHROPIC_API_KEY alone serves Claude at its list prices", async (t) => {
  const provider = await ScriptedProvider.start(t);
  provider.models = ["claude-opus-5"];
  const env = { ANTHROPIC_API_KEY: PROVIDER_KEY, ANTHROPIC_API_BASE: provider.origin };
  const weir = await startWeir(t, { env });
  const key = await weir.printed(/^Caller key: (\S+)/m);
  const client = anthropic(weir, key);

  // The second is one that the provider did not list.
  for (const model of ["claude-opus-5", "claude-haiku-4-5"]) {
    await client.messages.create({ ...ROUTES.messages.body, model });
    assertHas(provider.last.headers, { ...ANTHROPIC, authorization: undefined });
  }

  const spends = (await weir.spendLogs(key)).map((row) => row.spend);
  assert.deepEqual(spends.sort(), [0.00085, 0.00425]);
  assert.ok((await client.models.list()).data.some(({ id }) => id === "claude-opus-5"));
  assertHas(provider.listings[0].headers, ANTHROPIC);
  assert.ok(!weir.process.output.includes(PROVIDER_KEY));
});

test("a wildcard passes on the name that it matched, and prices it", async (t) => {
  const models = (provider) => [
    deployment(provider, "openai/*", { model: "openai/*" }),
    deployment(provider, "openai/gpt-5*", { model: "openai/gpt-4o-mini" }),
    deployment(provider, "openai/special", { model: "openai/gpt-4.1" }),
    deployment(provider, "claude-*", { model: "anthropic/claude-*" }),
    deployment({ url: provider.origin }, "azure/*", { model: "azure/*" }),
  ];
  const { weir, provider, call } = await setupProtocols(t, { models });

  for (const [protocol, model, sent, micros] of [
    ["responses", "openai/gpt-4o", "gpt-4o", 2050],
    ["chat", "openai/gpt-5-pro", "gpt-4o-mini", 123],
    ["chat", "openai/special", "gpt-4.1", 1640],
    ["messages", "claude-haiku-4-5", "claude-haiku-4-5", 850],
  ]) {
    const row = await rowOf(weir, await call(protocol, { model }));
    assert.equal(provider.last.body.model, sent);
    assertCharge(row, [700, 30, micros]);
  }

  assertError(await call("chat", { model: "gpt-4o" }), 404, "model_not_found");
  assertError(await call("chat", { model: "azure/../files?x=" }), 400);
  assert.equal(provider.requests.length, 4);
});

test("a model that a wildcard matches and no list prices is refused under a budget", async (t) => {
  const models = (provider) => [deployment(provider, "openai/*", { model: "openai/*" })];
  const { call } = await setupProtocols(t, { models, key: { max_budget: 5 } });

  assertError(await call("responses", { model: "openai/unheard-of" }), 400, "model_not_priced");
});

test("routing skips a deployment that does not speak the protocol", async (t) => {
  const models = ({ origin }) =>
    [["chat"], ["responses", "messages"]].map((protocols) => ({
      ...deployment({ url: `${origin}/${protocols[0]}-server` }, "gpt", PRICES),
      model_info: { protocols },
    }));
  const { weir, provider, key, call } = await setupProtocols(t, { models });

  await serial(8, async () => {
    for (const protocol of ["chat", "responses", "messages"])
      await call(protocol, { model: "gpt" });
  });
  assert.deepEqual(
    [...new Set(provider.requests.map(({ url }) => url))],
    ["/chat-server/chat/completions", "/responses-server/responses", "/responses-server/messages"],
  );

  assert.match(assertError(await call("embeddings"), 400), /"gpt" speaks \/v1\/embeddings/);
  assert.equal((await weir.spendLogs(key)).length, 24);
});

test("a protocol that the provider lacks is a 400 in the caller's shape", async (t) => {
  const { provider, call } = await setupProtocols(t);

  const reply = await call("messages", { model: "gpt" });
  assert.match(assertError(reply, 400), /model_info\.protocols/);
  assert.deepEqual([reply.body.type, reply.body.error.type], ["error", "invalid_request_error"]);
  assertError(await call("responses", { model: "claude" }), 400);

  assert.deepEqual(provider.requests, []);
});

test("litellm_params fill in what the caller left out, where each protocol has it", async (t) => {
  const thinking = { type: "enabled", budget_tokens: 2000 };
  const models = (provider) => [
    deployment(provider, "gpt", {
      model: "openai/gpt-5",
      reasoning_effort: "low",
      extra_body: { tag: 1 },
    }),
    deployment(provider, "claude", { model: "anthropic/claude-opus-5", thinking }),
  ];
  const { provider, call } = await setupProtocols(t, { models });

  for (const [protocol, fields, expected] of [
    ["chat", {}, { reasoning_effort: "low", tag: 1 }],
    ["chat", { reasoning_effort: "high" }, { reasoning_effort: "high" }],
    ["responses", {}, { reasoning: { effort: "low" }, reasoning_effort: undefined }],
    [
      "responses",
      { reasoning: { summary: "auto" } },
      { reasoning: { summary: "auto", effort: "low" } },
    ],
    ["embeddings", {}, { reasoning_effort: undefined }],
    ["messages", { max_tokens: 8000 }, { thinking }],
    ["messages", { max_tokens: 100 }, { thinking: undefined }],
    [
      "messages",
      { max_tokens: 8000, thinking: { type: "disabled" } },
      { thinking: { type: "disabled" } },
    ],
  ]) {
    assertServed(await call(protocol, fields));
    assertHas(provider.last.body, expected);
  }
});

test("a default is held like the caller's own value", async (t) => {
  const models = (provider) => usualModels(provider, { max_tokens: 200, extra_body: { n: 3 } });
  const limits = [{ unit: "output_tokens", per: "day", limit: 1_000_000 }];
  const { weir, provider, key, begin } = await setupProtocols(t, { models, key: { limits } });

  provider.next({ holdAt: 0 });
  begin("chat");
  await provider.untilHeld();

  assert.equal((await weir.limit(key)).held, 600);
});

test("extra_headers go with every call, and a caller cannot replace them", async (t) => {
  const extra_headers = { "X-Team": "os.environ/TEAM", "anthropic-version": "2023-06-01" };
  const models = (provider) => usualModels(provider, { extra_headers });
  const { provider, call } = await setupProtocols(t, { models, env: { TEAM: "search" } });

  for (const protocol of PROTOCOLS) {
    assertServed(await call(protocol, {}, { "x-team": "mine", "anthropic-version": "2026-10-21" }));
    assertHas(provider.last.headers, { "x-team": "search", "anthropic-version": "2023-06-01" });
  }
});

test("drop_params leaves out what the model would refuse, and only if set", async (t) => {
  const models = (provider) => [
    deployment(provider, "reasons", { model: "openai/gpt-5" }),
    deployment(provider, "samples", { model: "openai/gpt-4o" }),
    deployment(provider, "strict", { model: "openai/gpt-5", drop_params: false }),
    deployment(provider, "picky", { model: "openai/gpt-5", additional_drop_params: ["seed"] }),
  ];
  const config = { litellm_settings: { drop_params: true } };
  const { provider, call } = await setupProtocols(t, { models, config });
  const params = { temperature: 0.2, reasoning_effort: "low", seed: 7 };

  for (const [model, kept] of Object.entries({
    reasons: ["reasoning_effort", "seed"],
    samples: ["temperature", "seed"],
    strict: ["temperature", "reasoning_effort", "seed"],
    picky: ["reasoning_effort"],
  })) {
    assertServed(await call("chat", { model, ...params }));
    assert.deepEqual(Object.keys(provider.last.body), ["model", "messages", ...kept]);
  }
});
