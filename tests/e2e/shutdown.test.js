import assert from "node:assert/strict";
import { test } from "node:test";
import { assertHas, assertServed, requestHead, setup, until } from "./support/index.ts";

async function beginHeldStream(weir, key) {
  const call = weir.beginChat(key, { stream: true, mock: { hold: 4 } });
  await call.untilEvents(4);
  return call;
}

/** Sends SIGTERM and waits for the drain to begin, which closes idle connections. */
async function beginDrain(weir) {
  const idle = await weir.connect();
  idle.write(requestHead("GET /health/liveliness"));
  await idle.untilResponses(1);
  weir.process.signal("SIGTERM");
  await idle.untilClosed();
}

test("SIGTERM lets open calls finish, charges them and exits with 0", async (t) => {
  const { weir, provider } = await setup(t, { workers: 1 });
  const key = await weir.makeKey();
  const stream = await beginHeldStream(weir, key);
  const plain = weir.beginChat(key, { mock: { hold: true } });
  await provider.untilHeld(2);

  await beginDrain(weir);
  assert.notEqual((await weir.beginChat(key).done).status, 200);
  provider.release();

  assertServed(await stream.done);
  assert.equal(stream.events.at(-1), "[DONE]");
  assertServed(await plain.done);
  assert.equal(await weir.process.exited(), 0);
  await weir.start();
  assert.deepEqual(
    (await weir.spendLogs(key)).map((row) => row.total_tokens),
    [20, 20],
  );
});

for (const [when, server, signals] of [
  ["after drain_timeout", { drain_timeout: 0.2 }, []],
  ["at a second signal", { drain_timeout: 600 }, ["SIGINT"]],
]) {
  test(`${when} a stream is ended visibly and charged for what was seen`, async (t) => {
    const { weir, provider } = await setup(t, { config: { server } });
    const key = await weir.makeKey();
    const stream = await beginHeldStream(weir, key);

    await beginDrain(weir);
    for (const signal of signals) weir.process.signal(signal);

    await stream.done;
    assert.ok(!stream.complete || stream.events.at(-1).error, stream.text);
    assert.equal(await weir.process.exited(), 0);
    await until(() => provider.cancelled === 1);
    await weir.start();
    const rows = await weir.spendLogs(key);
    assert.equal(rows.length, 1);
    assertHas(rows[0], { prompt_tokens: 10, completion_tokens: 3 });
  });
}
