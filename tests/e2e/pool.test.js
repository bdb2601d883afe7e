import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertServed,
  MASTER_KEY,
  ok,
  parallel,
  serial,
  setup,
  tally,
  until,
} from "./support/index.ts";

test("calls in turn share one connection to the provider, streamed or not", async (t) => {
  const { weir, provider } = await setup(t, { workers: 1 });
  assertServed(await weir.chat(MASTER_KEY));
  const connections = provider.connections;

  const replies = await serial(20, (index) => weir.chat(MASTER_KEY, { stream: index % 2 === 0 }));

  assert.deepEqual(tally(replies), { 200: 20 });
  assert.equal(provider.connections, connections);
});

test("pooled connections that the provider has closed are replaced unnoticed", async (t) => {
  const { weir, provider } = await setup(t, { workers: 1 });

  for (let round = 0; round < 10; round++) {
    assert.deepEqual(tally(await parallel(4, () => weir.chat(MASTER_KEY))), { 200: 4 });
    provider.closeIdleConnections();
  }

  assert.equal(provider.calls, 40);
  assert.equal((await weir.spendLogs()).length, 40);
});

test("a request that the provider has begun to answer is not sent again", async (t) => {
  const config = { router_settings: { num_retries: 0 } };
  const { weir, provider } = await setup(t, { workers: 1, config });
  assertServed(await weir.chat(MASTER_KEY));

  assertError(await weir.chat(MASTER_KEY, { mock: { fault: "cut", faultAfter: 0 } }), 502);

  assert.equal(provider.calls, 2);
});

test("a request that the provider read before closing is not sent again", async (t) => {
  const config = { router_settings: { num_retries: 0 } };
  const { weir, provider } = await setup(t, { workers: 1, config });
  assertServed(await weir.chat(MASTER_KEY));

  assertError(await weir.chat(MASTER_KEY, { mock: { fault: "cut", delayMs: 300 } }), 502);

  assert.equal(provider.calls, 2);
});

test("a cancelled call's connection is not reused for the next caller", async (t) => {
  const { weir, provider } = await setup(t, { workers: 1 });
  const left = weir.beginChat(MASTER_KEY, { stream: true, mock: { hold: 2, word: " first" } });
  await left.untilEvents(2);
  left.hangUp();
  await until(() => provider.cancelled === 1);

  const next = ok(await weir.chat(MASTER_KEY, { mock: { word: " second", outputTokens: 1 } }));

  assert.equal(next.choices[0].message.content, " second");
});
