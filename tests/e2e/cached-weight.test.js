import assert from "node:assert/strict";
import { test } from "node:test";
import { assertHas, assertServed, meterFor, NOON, ok, setup } from "./support/index.ts";

const HEADER = "x-weir-cached-discount";
const daily = (unit) => ({ unit, per: "day", limit: 100_000 });
const limits = [daily("tokens"), daily("input_tokens"), { ...daily("tokens"), per: "minute" }];
const CACHED = {
  max_tokens: 10,
  mock: { promptTokens: 1000, cachedTokens: 805, outputTokens: 10 },
};

const usedBy = async (weir, key) => (await weir.usage(key)).limits.map((row) => row.used);

test("cached tokens weigh less in the limits of the owner with the control alone", async (t) => {
  const { weir } = await setup(t, { now: NOON, config: { limits: [daily("tokens")] } });
  const key = await weir.makeKey({ limits, cached_token_weight: 0.1 });

  const reply = await weir.chat(key, CACHED);

  assertServed(reply);
  assert.equal(reply.headers[HEADER], "724");
  for (const signal of ["SIGKILL", "SIGTERM"]) {
    assert.deepEqual(await usedBy(weir, key), [1010, 286, 276, 286]);
    await weir.restart(signal);
  }
  assert.deepEqual(await usedBy(weir, key), [1010, 286, 276, 286]);

  const plain = await weir.makeKey({ limits });
  assert.equal((await weir.chat(plain, CACHED)).headers[HEADER], undefined);
  const [{ spend }] = await weir.spendLogs(plain);
  assertHas((await weir.spendLogs(key))[0], { prompt_tokens: 1000, spend });
});

test("a refund returns what was charged, though the weight has changed since", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits: [daily("tokens")], cached_token_weight: 0 });
  const meter = meterFor(weir, key);
  ok(await meter.settle("first", { cached_tokens: 900 }));
  ok(await weir.post("/key/update", { key, cached_token_weight: 0.5 }));
  ok(await meter.settle("second", { cached_tokens: 900 }));
  assert.deepEqual(await usedBy(weir, key), [650]);

  ok(await meter.release("first"));

  assert.deepEqual(await usedBy(weir, key), [550]);
  await weir.restart("SIGKILL");
  assert.deepEqual(await usedBy(weir, key), [550]);
});
