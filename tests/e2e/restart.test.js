import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertBetween,
  assertHas,
  assertRateLimited,
  assertServed,
  costing,
  MINUTE,
  NO_HOLD_AFTER_KILL,
  NOON,
  parallel,
  runWeir,
  serial,
  setup,
  tally,
} from "./support/index.ts";

const daily = { unit: "tokens", per: "day", limit: 100_000_000 };

for (const signal of ["SIGTERM", "SIGKILL"]) {
  test(`after ${signal}, keys and charges remain and nobody has a fresh bucket`, async (t) => {
    const { weir, clock } = await setup(t, { now: NOON });
    const keys = await Promise.all([
      weir.makeKey({ tpm_limit: 300, limits: [daily] }),
      ...["token_bucket", "sliding_window", "fixed_window"].map((algorithm) =>
        weir.makeKey({ limits: [{ unit: "requests", per: "minute", limit: 3, algorithm }, daily] }),
      ),
    ]);
    for (const key of keys)
      await serial(3, async () => assertServed(await weir.chat(key, costing(100))));
    const rows = await weir.spendLogs();

    await weir.restart(signal);

    assert.deepEqual(await weir.spendLogs(), rows);
    for (const key of keys) {
      assertRateLimited(await weir.chat(key, costing(100)));
      assert.equal((await weir.limit(key, { per: "day" })).used, 300);
    }
    clock.advance(2 * MINUTE);
    for (const key of keys) assertServed(await weir.chat(key, costing(100)));
  });
}

test("a key that was idle before a restart keeps its whole burst", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ rpm_limit: 3 });
  await weir.chat(key);
  clock.advance(2 * MINUTE);

  await weir.restart("SIGKILL");

  assert.deepEqual(tally(await serial(4, () => weir.chat(key))), { 200: 3, 429: 1 });
});

test("a call that the gateway dies in costs nothing and leaves no hold", async (t) => {
  if (process.env.WEIR_TEST_CLUSTER) return t.skip("in Redis its slot lasts until its lease ends");
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ max_parallel_requests: 1, limits: [daily] });
  await weir.beginChat(key, { stream: true, mock: { hold: 3 } }).untilEvents(3);

  await weir.restart("SIGKILL");

  assertHas(await weir.limit(key, { per: "day" }), { used: 0, held: 0 });
  assert.deepEqual(await weir.spendLogs(key), []);
  assertServed(await weir.chat(key));
});

test("after kill -9 under load, each reply received in full is in the ledger once", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits: [daily] });
  const received = [];
  const callUntilKilled = async (stream, killAt) => {
    while (received.length < killAt + 100) {
      const call = await weir.beginChat(key, { stream }).done;
      // A client may stop reading at [DONE], so that counts as the end.
      if (!call.complete && !call.text.includes("[DONE]")) return;
      assert.equal(call.status, 200, call.text);
      if (received.push(call.headers["x-request-id"]) === killAt) weir.process.signal("SIGKILL");
    }
  };

  for (const killAt of [150, 400, 700]) {
    await parallel(16, (index) => callUntilKilled(index % 2 === 0, killAt));
    assert.equal(await weir.process.exited(), "SIGKILL");
    await weir.start();
  }

  const rows = await weir.spendLogs(key);
  const logged = new Set(rows.map((row) => row.request_id));
  assert.equal(logged.size, rows.length);
  assert.deepEqual(
    received.filter((id) => !logged.has(id)),
    [],
  );
  assertBetween(rows.length, 700, provider.calls);
  assertHas(await weir.limit(key), { used: rows.length * 20, ...NO_HOLD_AFTER_KILL });
});

test("a second process on the same data directory is refused", async (t) => {
  const { weir } = await setup(t);
  const key = await weir.makeKey();

  const same = ["--config", weir.configFile, "--data-dir", weir.dataDir];
  const second = await runWeir(["serve", "--port", "0", ...same], weir.environment);

  assert.equal(second.exit, 1);
  assert.ok(second.stderr.includes(weir.dataDir), second.stderr);
  assert.match(second.stderr, /another|in use/i);
  assertServed(await weir.chat(key));
});
