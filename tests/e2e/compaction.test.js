import assert from "node:assert/strict";
import { test } from "node:test";
import { assertBetween, assertError, assertOutOfQuota, ok } from "./support/index.ts";
import { assertCharge, daily, setupProtocols } from "./support/protocols.ts";

const PATH = "/v1/responses/compact";
const REQUEST = { model: "gpt", input: "Hello" };
const MODEL_MAXIMUM = 16_384;
const COMPACTED = {
  id: "resp_compacted",
  object: "response.compaction",
  output: [{ id: "cmp_1", type: "compaction", encrypted_content: "c2hvcnRlcg==" }],
  usage: { input_tokens: 700, output_tokens: 30, total_tokens: 730 },
};

test("a compaction goes out with no cap or default added, and is charged its usage", async (t) => {
  const { weir, provider, key } = await setupProtocols(t, {
    key: { limits: [daily("tokens")], default_output_tokens: 100 },
  });
  provider.next({ body: COMPACTED });

  assert.deepEqual(await weir.openai(key).responses.compact(REQUEST), COMPACTED);

  assert.equal(provider.last.url, PATH);
  assert.deepEqual(provider.last.body, { ...REQUEST, model: "gpt-4o" });
  assertCharge((await weir.spendLogs(key))[0], [700, 30, 760]);
});

test("a compaction holds the model's maximum, whatever cap it names, and its history", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);
  const { id } = ok(await call("responses"));
  const body = { ...REQUEST, previous_response_id: id, max_output_tokens: 16 };

  assertError(await weir.post(PATH, body, await weir.makeKey()), 404);
  provider.next({ body: COMPACTED, holdAt: 0 });
  weir.begin("POST", PATH, { key, body });
  await provider.untilHeld();

  assertBetween((await weir.limit(key)).held - MODEL_MAXIMUM, 730, 900);
});

test("a compaction that a quota cannot cover in full, or that streams, is refused", async (t) => {
  const { weir, provider, key } = await setupProtocols(t, {
    key: { limits: [daily("output_tokens", MODEL_MAXIMUM - 1)] },
  });

  assertOutOfQuota(await weir.post(PATH, REQUEST, key));
  assert.match(assertError(await weir.post(PATH, { ...REQUEST, stream: true }), 400), /stream/);
  assert.deepEqual(provider.requests, []);
});
