import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertHas,
  assertServed,
  MASTER_KEY,
  NOON,
  parallel,
  setup,
  WORD,
} from "./support/index.ts";

const daily = { limits: [{ unit: "tokens", per: "day", limit: 1_000_000 }] };

// The prompt is reported as 77 tokens but counts as 10, which tells a report from an estimate.
for (const usage of ["openai", "vllm", "azure", "deepseek", "groq", "gemini"]) {
  test(`usage in ${usage}'s style is charged once, thinking included`, async (t) => {
    const behaviour = {
      usage,
      promptTokens: 77,
      cachedTokens: 50,
      outputTokens: 30,
      reasoningTokens: 25,
    };
    const { weir } = await setup(t, { now: NOON, provider: { behaviour } });
    const key = await weir.makeKey(daily);

    assertServed(await weir.chat(key));
    const stream = await weir.chat(key, { stream: true });

    const choices = stream.events.flatMap((event) => event.choices ?? []);
    assert.equal(choices.map(({ delta }) => delta.content).join(""), WORD.repeat(5));
    assert.equal(choices.at(-1).finish_reason, "stop");
    const rows = await weir.spendLogs(key);
    assert.deepEqual(
      rows.map((row) => [row.prompt_tokens, row.completion_tokens]),
      [
        [77, 30],
        [77, 30],
      ],
    );
    assertHas(await weir.limit(key), { used: 214, held: 0 });
  });
}

test("Azure's first chunk is not mistaken for the usage chunk and hidden", async (t) => {
  const { weir } = await setup(t);

  const reply = await weir.chat(MASTER_KEY, { stream: true, mock: { usage: "azure" } });

  assert.deepEqual(reply.events[0].prompt_filter_results, []);
});

for (const usage of ["none", "null"]) {
  test(`when usage is ${usage}, weir's own count equals the provider's`, async (t) => {
    const { weir, provider } = await setup(t, { now: NOON, provider: { behaviour: { usage } } });
    const key = await weir.makeKey(daily);
    const messages = [
      { role: "system", content: "Answer briefly.\n\tfor (;;) {}" },
      { role: "user", name: "reader", content: [{ type: "text", text: "堰とは何ですか 🌊" }] },
    ];

    assertServed(await weir.chat(key, { messages, n: 2 }));
    assertServed(await weir.chat(key, { messages, n: 2, stream: true }));

    for (const row of await weir.spendLogs(key)) {
      assertHas(row, { prompt_tokens: provider.inputTokens / 2, completion_tokens: 20 });
      assert.equal(row.metadata.estimated, true);
    }
    assert.equal((await weir.limit(key)).used, provider.tokens);
  });
}

test("N calls give N entries, whatever ids the provider and the caller repeat", async (t) => {
  const { weir } = await setup(t, { now: NOON, provider: { behaviour: { id: "chatcmpl-same" } } });
  const key = await weir.makeKey(daily);
  const headers = { "x-request-id": "mine", "x-litellm-call-id": "mine" };

  const replies = await parallel(20, (index) =>
    weir.chat(key, { stream: index % 2 === 0 }, headers),
  );

  const ids = replies.map((reply) => reply.headers["x-request-id"]).sort();
  assert.equal(new Set(ids).size, 20);
  assert.deepEqual((await weir.spendLogs(key)).map((row) => row.request_id).sort(), ids);
  assert.equal((await weir.limit(key)).used, 400);
});
