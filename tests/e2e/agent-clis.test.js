import assert from "node:assert/strict";
import { test } from "node:test";
import { assertError, assertHas, assertServed, NOON, ok, until } from "./support/index.ts";
import { daily, eventsOf, ROUTES, rowOf, setupProtocols, wire } from "./support/protocols.ts";

const MIDNIGHT = "2027-01-14T00:00:00Z";
const unix = (time) => `${Date.parse(time) / 1000}`;
const unified = (fields) =>
  Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, value]),
  );

const cache_control = { type: "ephemeral" };
const CLAUDE_CODE = {
  model: "claude",
  max_tokens: 32_000,
  system: [
    { type: "text", text: "x-anthropic-billing-header: cc_entrypoint=cli;" },
    { type: "text", text: "You help with code.", cache_control },
  ],
  messages: [{ role: "user", content: [{ type: "text", text: "Fix it", cache_control }] }],
  tools: [{ name: "Bash", description: "Runs a command", input_schema: { type: "object" } }],
  thinking: { type: "adaptive" },
  context_management: { edits: [{ type: "clear_thinking_20251015", keep: "all" }] },
  metadata: { user_id: JSON.stringify({ device_id: "d".repeat(64), session_id: "session-1" }) },
  a_field_from_the_future: [1.5, { deep: true }],
  stream: true,
};
const ANTHROPIC_HEADERS = {
  "anthropic-version": "2023-06-01",
  "anthropic-beta": "claude-code-20250219,interleaved-thinking-2025-05-14",
  "anthropic-a-header-from-the-future": "1",
};

const CODEX = {
  model: "gpt",
  instructions: "You help with code.",
  input: [
    { type: "message", role: "user", content: [{ type: "input_text", text: "Fix it" }] },
    { type: "reasoning", summary: [], content: null, encrypted_content: "gAAAAABo".repeat(200) },
    { type: "custom_tool_call", call_id: "c1", name: "apply_patch", input: "*** Begin Patch" },
    { type: "custom_tool_call_output", call_id: "c1", output: "Done" },
  ],
  tools: [{ type: "custom", name: "apply_patch", format: { type: "text" } }],
  tool_choice: "auto",
  parallel_tool_calls: false,
  reasoning: { effort: "medium", summary: "auto" },
  include: ["reasoning.encrypted_content"],
  prompt_cache_key: "thread-1",
  store: false,
  stream: true,
};
const CODEX_HEADERS = {
  "session-id": "session-1",
  "thread-id": "thread-1",
  "x-openai-subagent": "review",
  "x-codex-parent-thread-id": "thread-0",
  "x-codex-window-id": "thread-1:0",
  "x-codex-turn-metadata": '{"turn_id":"1"}',
  "x-codex-turn-state": "state-1",
  "openai-beta": "responses=experimental",
};

test("Claude Code's call passes untouched, however it sends its key", async (t) => {
  const { weir, provider, key } = await setupProtocols(t);
  const attribution = {
    "x-claude-code-session-id": "session-1",
    "x-claude-code-agent-id": "agent-2",
  };
  const [bearer, apiKey] = [{ authorization: `Bearer ${key}` }, { "x-api-key": key }];

  for (const credential of [bearer, apiKey, { ...bearer, ...apiKey }]) {
    const headers = { ...ANTHROPIC_HEADERS, ...attribution, ...credential, cookie: "a=b" };
    const reply = await weir.request("POST", "/v1/messages?beta=true", {
      body: CLAUDE_CODE,
      headers,
    });

    assert.equal(reply.text, wire.messages.events({ tool: true }).join(""));
    assert.match(reply.headers["content-type"], /^text\/event-stream/);
    assert.equal(provider.last.text, JSON.stringify({ ...CLAUDE_CODE, model: "claude-opus-5" }));
    assertHas(provider.last.headers, { ...ANTHROPIC_HEADERS, cookie: undefined });
    assert.ok(!JSON.stringify(provider.last.headers).includes(key));
    assertHas(await rowOf(weir, reply), { session_id: "session-1", agent_id: "agent-2" });
  }
});

test("Claude Code's other routes answer", async (t) => {
  const { weir, key } = await setupProtocols(t);
  const headers = { ...ANTHROPIC_HEADERS, "x-api-key": key };
  const { model, messages, tools } = CLAUDE_CODE;

  const body = { model, messages, tools };
  const count = await weir.request("POST", "/v1/messages/count_tokens?beta=true", {
    body,
    headers,
  });
  assert.deepEqual(ok(count), { input_tokens: 700 });
  const { data } = ok(await weir.request("GET", "/v1/models?limit=1000", { headers }));
  assert.equal(data.find(({ id }) => id === "claude").display_name, "claude");
  assert.ok((await weir.request("HEAD", "/api/hello")).status < 500);
});

test("a ping is passed on while the model is silent", async (t) => {
  const { provider, begin } = await setupProtocols(t);
  provider.next({ holdAt: 3 });

  const stream = begin("messages", { stream: true });

  await until(() => eventsOf(stream).at(-1)?.type === "ping");
  provider.release();
  assertServed(await stream.done);
});

test("Anthropic's error bodies come back word for word", async (t) => {
  const { provider, call } = await setupProtocols(t);

  for (const [status, type, message] of [
    [400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"],
    [529, "overloaded_error", "Overloaded"],
  ]) {
    const body = JSON.stringify({ type: "error", error: { type, message }, request_id: "req_1" });
    provider.next({ status, body });
    assertHas(await call("messages", CLAUDE_CODE), { status, text: body });
  }
});

test("Messages answers carry the caller's limits, and not the operator's", async (t) => {
  const limits = [{ unit: "requests", per: "minute", limit: 60 }, daily("input_tokens", 7000)];
  const { provider, call } = await setupProtocols(t, { key: { limits } });
  const operators = {
    "anthropic-ratelimit-output-tokens-limit": "9",
    "anthropic-organization-id": "o",
  };
  provider.next({ headers: { ...operators, "anthropic-ratelimit-requests-limit": "4000" } });

  const { headers } = await call("messages");

  assertHas(headers, {
    "anthropic-ratelimit-requests-limit": "60",
    "anthropic-ratelimit-requests-remaining": "59",
    "anthropic-ratelimit-requests-reset": NOON.replace(":00Z", ":01Z"),
    "anthropic-ratelimit-input-tokens-remaining": "6300",
    "anthropic-ratelimit-input-tokens-reset": MIDNIGHT,
    "anthropic-ratelimit-output-tokens-limit": undefined,
    "anthropic-organization-id": undefined,
    "request-id": headers["x-request-id"],
  });
});

test("Claude Code's usage bars fill, warn and then reject", async (t) => {
  const limits = [
    { unit: "requests", per: "5h", limit: 5 },
    { unit: "requests", per: "week", limit: 10 },
  ];
  const { call } = await setupProtocols(t, { key: { limits } });
  const seen = [];
  for (let count = 0; count < 6; count++) seen.push(await call("messages"));

  assertHas(
    seen[0].headers,
    unified({
      status: "allowed",
      "representative-claim": "five_hour",
      "5h-utilization": "0.2000",
      "7d-utilization": "0.1000",
      "7d-reset": unix("2027-01-18T00:00:00Z"),
    }),
  );
  assertHas(
    seen[3].headers,
    unified({ status: "allowed_warning", "5h-surpassed-threshold": "0.8" }),
  );
  assertHas(
    seen[5].headers,
    unified({ status: "rejected", "5h-status": "rejected", "7d-status": "allowed" }),
  );
});

test("a spent budget is refused as Anthropic's own gateway refuses it", async (t) => {
  const { call } = await setupProtocols(t, { key: { limits: [daily("usd", 0.0007)] } });
  assertServed(await call("messages"));

  const reply = await call("messages", CLAUDE_CODE);

  assert.deepEqual([reply.status, reply.body.error.type], [429, "billing_error"]);
  assert.match(reply.headers["retry-after"], /^4320\d$/);
  assertHas(reply.headers, {
    "x-should-retry": "false",
    ...unified({
      status: "rejected",
      reset: unix(MIDNIGHT),
      "representative-claim": "overage",
      "overage-period": "daily",
      "overage-disabled-reason": "org_spend_cap_reached",
    }),
  });
});

test("a passing throttle does not look like a spent quota to Claude Code", async (t) => {
  const { call } = await setupProtocols(t, { key: { rpm_limit: 1, max_budget: 5 } });
  assertServed(await call("messages"));

  const reply = await call("messages");

  assert.deepEqual([reply.status, reply.body.error.type], [429, "rate_limit_error"]);
  assertHas(reply.headers, { "x-should-retry": undefined, ...unified({ status: "allowed" }) });
});

test("Codex's call passes untouched, with its headers both ways", async (t) => {
  const { weir, provider, call } = await setupProtocols(t);
  const back = {
    "x-codex-turn-state": "state-2",
    "openai-model": "gpt-4o",
    "x-reasoning-included": "true",
    "x-models-etag": "e1",
  };
  provider.next({
    headers: { ...back, "x-codex-primary-used-percent": "99", "set-cookie": "a=b" },
  });

  const reply = await call("responses", CODEX, {
    ...CODEX_HEADERS,
    "openai-organization": "theirs",
  });

  assert.equal(eventsOf(reply).at(-1).type, "response.completed");
  assert.deepEqual(provider.last.body, { ...CODEX, model: "gpt-4o" });
  assertHas(provider.last.headers, { ...CODEX_HEADERS, "openai-organization": undefined });
  assertHas(reply.headers, {
    ...back,
    "x-codex-primary-used-percent": "0.0",
    "set-cookie": undefined,
  });
  assertHas(await rowOf(weir, reply), { session_id: "session-1", agent_id: "review" });
});

test("Codex's usage bars show the shorter quota first, and a spent one stops it", async (t) => {
  const limits = [{ unit: "tokens", per: "week", limit: 73_000 }, daily("requests", 2)];
  const { call } = await setupProtocols(t, { key: { limits } });
  assertServed(await call("responses"));

  assertHas((await call("responses")).headers, {
    "x-codex-primary-used-percent": "100.0",
    "x-codex-primary-window-minutes": "1440",
    "x-codex-primary-reset-at": unix(MIDNIGHT),
    "x-codex-secondary-used-percent": "2.0",
    "x-codex-secondary-window-minutes": "10080",
    "x-ratelimit-remaining-tokens": "71540",
  });
  const refused = await call("responses", CODEX);
  assertError(refused, 429, "insufficient_quota");
  assert.equal(refused.body.error.type, "insufficient_quota");
});

test("a stream that weir ends is a failed response to Codex", async (t) => {
  const { provider, call } = await setupProtocols(t);
  provider.next({ events: wire.responses.events().slice(0, 4), cut: true });

  const last = eventsOf(await call("responses", CODEX)).at(-1);

  assert.deepEqual([last.type, last.response.status], ["response.failed", "failed"]);
  assert.ok(last.response.error.message);
});

test("x-session-id names the session on every route, and the rows name the route", async (t) => {
  const { weir, call } = await setupProtocols(t);
  const types = new Set();

  for (const protocol of Object.keys(ROUTES)) {
    const row = await rowOf(weir, await call(protocol, {}, { "x-session-id": protocol }));
    assert.equal(row.session_id, protocol);
    types.add(row.call_type);
  }
  assert.equal(types.size, 5);
});
