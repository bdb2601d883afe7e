import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertOutOfQuota,
  assertServed,
  chatBody,
  DAY,
  HOUR,
  MASTER_KEY,
  NOON,
  ok,
  parallel,
  SECOND,
  serial,
  setup,
  tally,
  WORD,
} from "./support/index.ts";

const ONCE = { "idempotency-key": "order-1" };
const replayed = (reply) => reply.headers["idempotent-replayed"];

async function setupKey(t, limits = [{ unit: "tokens", per: "month", limit: 1_000_000 }]) {
  const { weir, provider, clock } = await setup(t, { now: NOON });
  return { weir, provider, clock, key: await weir.makeKey({ limits }) };
}

for (const stream of [false, true]) {
  test(`a repeat replays with no call or charge, across kill -9 (stream: ${stream})`, async (t) => {
    const { weir, provider, key } = await setupKey(t);
    const first = await weir.chat(key, { stream }, ONCE);
    assertServed(first);
    assert.equal(replayed(first), undefined);

    const second = await weir.chat(key, { stream }, ONCE);
    await weir.restart("SIGKILL");
    const third = await weir.chat(key, { stream }, ONCE);

    for (const repeat of [second, third]) {
      assertHas(repeat, { status: 200, text: first.text, complete: true });
      assertHas(repeat.headers, {
        "idempotent-replayed": "true",
        "content-type": first.headers["content-type"],
      });
    }
    assert.equal(provider.calls, 1);
    assert.equal((await weir.spendLogs(key)).length, 1);
    assert.equal((await weir.limit(key)).used, 20);
  });

  test(`a call runs on when its caller hangs up, for the retry (stream: ${stream})`, async (t) => {
    const { weir, provider, key } = await setupKey(t);
    provider.behaviour = { hold: stream ? 3 : true };
    const first = weir.beginChat(key, { stream }, ONCE);
    await provider.untilHeld(1);
    await first.untilEvents(stream ? 3 : 0);
    first.hangUp();
    await first.done;
    await weir.usage(key);

    provider.open();
    const retry = await weir.chat(key, { stream }, ONCE);

    assert.equal(replayed(retry), "true");
    assert.equal(retry.text.split(WORD).length - 1, 10);
    assertHas(provider, { calls: 1, cancelled: 0 });
    assert.deepEqual(
      (await weir.spendLogs(key)).map((row) => row.total_tokens),
      [20],
    );
  });
}

test("the official client reads a replayed stream", async (t) => {
  const { weir, provider, key } = await setupKey(t);
  const read = () =>
    weir.openai(key).chat.completions.stream(chatBody(), { headers: ONCE }).finalContent();

  assert.deepEqual(await serial(2, read), [WORD.repeat(10), WORD.repeat(10)]);
  assert.equal(provider.calls, 1);
});

test("repeats made while the first runs wait for it", async (t) => {
  const { weir, provider, key } = await setupKey(t);
  provider.behaviour = { hold: true };

  const waiting = parallel(20, () => weir.chat(key, {}, ONCE));
  await provider.untilHeld(1);
  await weir.usage(key);
  provider.open();

  const replies = await waiting;
  assert.deepEqual(tally(replies), { 200: 20 });
  assert.equal(new Set(replies.map(({ text }) => text)).size, 1);
  assert.equal(replies.filter(replayed).length, 19);
  assert.equal(provider.calls, 1);
});

test("another body under the same key is a 422, during the call or after", async (t) => {
  const { weir, provider, key } = await setupKey(t);
  const first = weir.beginChat(key, { mock: { hold: true } }, ONCE);
  await provider.untilHeld(1);

  const during = weir.beginChat(key, { temperature: 0 }, ONCE);
  await weir.usage(key);
  provider.release();

  assertServed(await first.done);
  assertError(await during.done, 422);
  assertError(await weir.chat(key, { temperature: 0 }, ONCE), 422);
  assert.equal(provider.calls, 1);
});

test("callers who use the same key do not share results", async (t) => {
  const { weir, provider, key } = await setupKey(t);

  for (const caller of [key, await weir.makeKey(), MASTER_KEY]) {
    const reply = await weir.chat(caller, {}, ONCE);
    assertServed(reply);
    assert.equal(replayed(reply), undefined);
  }
  assert.equal(provider.calls, 3);
});

test("a result is kept for 24 hours", async (t) => {
  const { weir, clock, key } = await setupKey(t);
  await weir.chat(key, {}, ONCE);

  clock.advance(DAY - SECOND);
  assert.equal(replayed(await weir.chat(key, {}, ONCE)), "true");
  clock.advance(2 * SECOND);
  assert.equal(replayed(await weir.chat(key, {}, ONCE)), undefined);
  assert.equal(replayed(await weir.chat(key, {}, ONCE)), "true");
  assert.equal((await weir.limit(key)).used, 40);
});

test("a call that failed may be tried again", async (t) => {
  const { weir, provider, key } = await setupKey(t);

  for (const behaviour of [{ status: 500 }, { fault: "cut", faultAfter: 3 }, {}]) {
    provider.behaviour = behaviour;
    assert.equal(replayed(await weir.chat(key, { stream: true }, ONCE)), undefined);
  }

  assert.equal((await weir.chat(key, { stream: true }, ONCE)).events.at(-1), "[DONE]");
  assert.equal((await weir.limit(key)).used, 20);
});

test("a call that the gateway died in may be tried again", async (t) => {
  const { weir, provider, key } = await setupKey(t);
  provider.behaviour = { hold: true };
  weir.beginChat(key, {}, ONCE);
  await provider.untilHeld(1);

  await weir.restart("SIGKILL");
  provider.open();

  assertServed(await weir.chat(key, {}, ONCE));
  assert.equal((await weir.limit(key)).used, 20);
});

test("a replay needs no quota, and a refusal is not replayed", async (t) => {
  const { weir, clock, key } = await setupKey(t, [{ unit: "requests", per: "hour", limit: 1 }]);
  const other = { "idempotency-key": "order-2" };
  assertServed(await weir.chat(key, {}, ONCE));

  assertOutOfQuota(await weir.chat(key, {}, other));
  assertServed(await weir.chat(key, {}, ONCE));

  clock.advance(HOUR);
  assertServed(await weir.chat(key, {}, other));
});

test("a blocked key gets no replay", async (t) => {
  const { weir, key } = await setupKey(t);
  assertServed(await weir.chat(key, {}, ONCE));

  ok(await weir.post("/key/block", { key }));

  assertError(await weir.chat(key, {}, ONCE), 401);
});
