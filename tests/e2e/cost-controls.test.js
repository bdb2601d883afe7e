import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertBetween,
  assertError,
  assertHas,
  assertServed,
  MINUTE,
  WORD,
} from "./support/index.ts";
import { callerOf, daily, ROUTES, STREAMING, setupProtocols } from "./support/protocols.ts";

const LONG = WORD.repeat(2000);
const SYSTEM = "Be brief.";
const QUIET = {
  "x-weir-output-cap": undefined,
  "x-weir-trimmed": undefined,
  "x-weir-cache": undefined,
};

// A question, a tool call, its result and an answer: about 400 tokens.
const TURNS = {
  chat: (id, content) => [
    {
      role: "assistant",
      tool_calls: [{ id, type: "function", function: { name: "f", arguments: "{}" } }],
    },
    { role: "tool", tool_call_id: id, content },
  ],
  responses: (call_id, output) => [
    { type: "function_call", call_id, name: "f", arguments: "{}" },
    { type: "function_call_output", call_id, output },
  ],
  messages: (id, content) => [
    { role: "assistant", content: [{ type: "tool_use", id, name: "f", input: {} }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: id, content }] },
  ],
};

function turnsOf(protocol, count) {
  const turns = Array.from({ length: count }, (_, index) => [
    { role: "user", content: `Question ${index}` },
    ...TURNS[protocol](`call_${index}`, WORD.repeat(370)),
    { role: "assistant", content: `Answer ${index}` },
  ]);
  return [...turns.flat(), { role: "user", content: `Question ${count}` }];
}

function conversation(protocol, turns) {
  if (protocol === "responses") return { instructions: SYSTEM, input: turns };
  if (protocol === "messages") return { system: SYSTEM, messages: turns };
  return { messages: [{ role: "system", content: SYSTEM }, ...turns] };
}

test("with no control set, nothing is changed or reported", async (t) => {
  const { provider, call } = await setupProtocols(t, { key: {} });

  for (const protocol of Object.keys(TURNS)) {
    const fields = conversation(protocol, turnsOf(protocol, 20));
    assertHas((await call(protocol, fields)).headers, QUIET);
    const { model } = provider.last.body;
    assert.deepEqual(provider.last.body, { ...ROUTES[protocol].body, ...fields, model });
  }
});

test("a default output length fills a gap, and a maximum lowers a cap", async (t) => {
  const key = { default_output_tokens: 200, max_output_tokens: 500 };
  const { provider, call } = await setupProtocols(t, { key });

  for (const protocol of STREAMING) {
    const { cap } = ROUTES[protocol];
    const cases = [
      [400, 400, undefined],
      [9000, 500, "500"],
    ];
    if (protocol !== "messages") cases.push([undefined, 200, "200"]);
    for (const [asked, sent, header] of cases) {
      for (const stream of [false, true]) {
        const reply = await call(protocol, { [cap]: asked, stream });
        assert.deepEqual(
          [provider.last.body[cap], reply.headers["x-weir-output-cap"]],
          [sent, header],
        );
      }
    }
  }
  assertHas((await call("embeddings")).headers, QUIET);
});

test("a maximum keeps the thinking budget under the cap, and shrinks the hold", async (t) => {
  const fields = { max_output_tokens: 4000, limits: [daily("output_tokens")] };
  const { weir, provider, key, begin } = await setupProtocols(t, { key: fields });

  provider.next({ holdAt: 0 });
  begin("messages", { max_tokens: 32_000, thinking: { type: "enabled", budget_tokens: 16_000 } });
  await provider.untilHeld();

  assert.equal(provider.last.body.max_tokens, 4000);
  assertBetween(provider.last.body.thinking.budget_tokens, 1024, 3999);
  assert.equal((await weir.limit(key)).held, 4000);
});

test("a maximum above the model's own adds no cap that the provider would refuse", async (t) => {
  const { provider, call } = await setupProtocols(t, { key: { max_output_tokens: 100_000 } });

  assertHas((await call("responses")).headers, QUIET);
  assert.equal(provider.last.body.max_output_tokens, undefined);
});

test("a plan's controls apply to its keys, and an edit of the key takes effect", async (t) => {
  const config = { plans: { thrifty: { default_output_tokens: 300 } } };
  const { weir, provider, key, call } = await setupProtocols(t, {
    config,
    key: { plan: "thrifty" },
  });

  assertServed(await call("responses"));
  assert.equal(provider.last.body.max_output_tokens, 300);
  assertServed(await weir.post("/key/update", { key, default_output_tokens: 100 }));
  assertServed(await call("responses"));
  assert.equal(provider.last.body.max_output_tokens, 100);
});

test("a control of the wrong kind is refused by name", async (t) => {
  const { weir } = await setupProtocols(t);

  for (const [name, value] of [
    ["default_output_tokens", -1],
    ["max_output_tokens", "many"],
    ["max_context_tokens", 1.5],
    ["prompt_caching", 7],
  ]) {
    const reply = await weir.post("/key/generate", { [name]: value });
    assert.match(assertError(reply, 400), new RegExp(name));
  }
});

for (const protocol of Object.keys(TURNS)) {
  test(`${protocol}: trimming drops whole old turns, in large steps`, async (t) => {
    const { provider, call } = await setupProtocols(t, { key: { max_context_tokens: 4000 } });
    const starts = new Set();

    for (let count = 1; count <= 30; count++) {
      const turns = turnsOf(protocol, count);
      const { headers } = await call(protocol, conversation(protocol, turns));

      const start = Number(/Question (\d+)/.exec(provider.last.text)[1]);
      assertHas(provider.last.body, conversation(protocol, turns.slice(4 * start)));
      assertBetween(count - start, Math.min(count, 3), 10);
      if (start === 0) assert.equal(headers["x-weir-trimmed"], undefined);
      else
        assert.match(headers["x-weir-trimmed"], new RegExp(`^messages=${4 * start}; tokens=\\d+$`));
      starts.add(start);
    }
    assertBetween(starts.size, 3, 6);
  });
}

test("the last turn is sent even if it alone is over the budget", async (t) => {
  const { provider, call } = await setupProtocols(t, { key: { max_context_tokens: 500 } });
  const last = { role: "user", content: LONG };

  assertServed(
    await call("chat", conversation("chat", [...turnsOf("chat", 2).slice(0, -1), last])),
  );

  assertHas(provider.last.body, conversation("chat", [last]));
});

test("a prompt too large for a rate is served once it is trimmed", async (t) => {
  const { weir, call } = await setupProtocols(t, { key: { tpm_limit: 5000 } });
  const trimming = callerOf(
    weir,
    await weir.makeKey({ tpm_limit: 5000, max_context_tokens: 4000 }),
  );
  const fields = conversation("chat", turnsOf("chat", 200));

  assertError(await call("chat", fields), 429, "request_too_large");
  assertServed(await trimming.call("chat", fields));
});

test("a prefix that repeats gets Anthropic's marker, for that key and for a while", async (t) => {
  const { weir, provider, clock, call } = await setupProtocols(t, {
    key: { prompt_caching: true },
  });
  const other = callerOf(weir, await weir.makeKey({ prompt_caching: true }));
  const ask = (content, send = call) =>
    send("messages", { system: LONG, messages: [{ role: "user", content }] });

  assertHas((await ask("One")).headers, QUIET);
  assert.equal((await ask("Two")).headers["x-weir-cache"], "markers");
  assertHas(provider.last.body, {
    system: [{ type: "text", text: LONG, cache_control: { type: "ephemeral" } }],
    messages: [{ role: "user", content: "Two" }],
  });

  assertHas((await ask("Three", other.call)).headers, QUIET);
  clock.advance(6 * MINUTE);
  assertHas((await ask("Four")).headers, QUIET);
});

test("a conversation under way gets at most four markers, one on its last message", async (t) => {
  const { provider, call } = await setupProtocols(t, { key: { prompt_caching: true } });

  assertServed(await call("messages", { system: LONG, messages: turnsOf("messages", 5) }));

  assertBetween(provider.last.text.match(/cache_control/g).length, 1, 4);
  assert.ok(provider.last.body.messages.at(-1).content[0].cache_control);
});

test("calls that share a prefix share OpenAI's cache key", async (t) => {
  const { provider, call } = await setupProtocols(t, { key: { prompt_caching: true } });
  const keyFor = async (instructions, input) => {
    const { headers } = await call("responses", { instructions, input });
    const { prompt_cache_key } = provider.last.body;
    assert.equal(headers["x-weir-cache"], prompt_cache_key && "key");
    return prompt_cache_key;
  };

  assert.equal(await keyFor(LONG, "One"), undefined);
  const shared = await keyFor(LONG, "Two");
  assert.ok(shared);
  assert.equal(await keyFor(LONG, "Three"), shared);
  await keyFor(`Other${LONG}`, "One");
  assert.notEqual(await keyFor(`Other${LONG}`, "Two"), shared);
});

test("a caller's own caching is left alone", async (t) => {
  const { provider, call } = await setupProtocols(t, { key: { prompt_caching: true } });
  const system = [{ type: "text", text: LONG, cache_control: { type: "ephemeral", ttl: "1h" } }];

  for (const [protocol, fields] of [
    ["messages", { system, messages: turnsOf("messages", 5) }],
    ["chat", { prompt_cache_key: "mine", messages: turnsOf("chat", 5) }],
  ]) {
    assertHas((await call(protocol, fields)).headers, QUIET);
    assertHas(provider.last.body, fields);
  }
});
