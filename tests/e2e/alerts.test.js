import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertOutOfQuota,
  assertSameTime,
  assertServed,
  costing,
  DAY,
  HOUR,
  MINUTE,
  NOON,
  ok,
  parallel,
  setup,
  until,
} from "./support/index.ts";

const plans = {
  pro: { warn_at: [80, 95], limits: [{ unit: "tokens", per: "day", limit: 10_000 }] },
};

async function setupAlerts(t, now = NOON) {
  const { weir, clock } = await setup(t, { now, config: { plans } });
  const key = await weir.makeKey({ plan: "pro" });
  const use = async (tokens) => assertServed(await weir.chat(key, costing(tokens)));
  const alerts = async (type) =>
    ok(await weir.get("/alerts")).data.filter((alert) => alert.type === type);
  return { weir, clock, key, use, alerts };
}

test("each threshold fires once a window, restarts included", async (t) => {
  const { weir, clock, key, use, alerts } = await setupAlerts(t);
  await use(7980);
  assert.deepEqual(await alerts("threshold"), []);

  await use(20);
  const [first] = await alerts("threshold");
  assertHas(first, {
    scope: "key",
    owner: createHash("sha256").update(key).digest("hex"),
    unit: "tokens",
    per: "day",
    limit: 10_000,
    used: 8000,
    percent: 80,
    resets_at: "2027-01-14T00:00:00Z",
  });
  assertSameTime(first.created_at, NOON);
  assert.match(first.message, /80%/);

  await use(500);
  await weir.restart("SIGKILL");
  await use(500);
  assert.deepEqual(await alerts("threshold"), [first]);
  await use(500);
  assert.deepEqual((await alerts("threshold")).map(({ percent }) => percent).sort(), [80, 95]);

  clock.advance(DAY);
  await use(8000);
  assert.equal((await alerts("threshold")).length, 3);
});

test("parallel calls that cross a threshold together fire it once", async (t) => {
  const { use, alerts } = await setupAlerts(t);
  await use(7900);

  await parallel(30, () => use(40));

  assert.equal((await alerts("threshold")).length, 1);
});

test("exhaustion fires once, however many calls are refused", async (t) => {
  const { weir, clock, key, use, alerts } = await setupAlerts(t);
  await use(9995);

  for (let refusal = 0; refusal < 3; refusal++) {
    assertOutOfQuota(await weir.chat(key));
    await until(async () => (await alerts("exhausted")).length > 0);
    clock.advance(5 * MINUTE);
  }

  await weir.restart();
  assert.deepEqual(
    (await alerts("exhausted")).map(({ used }) => used),
    [9995],
  );
});

test("a pace that will exhaust the quota early fires one burn alert, in good time", async (t) => {
  const { clock, use, alerts } = await setupAlerts(t, "2027-01-13T00:00:00Z");

  for (let step = 0; step < 15; step++) {
    clock.advance(15 * MINUTE);
    await use(500);
  }

  assert.equal((await alerts("burn_rate")).length, 1);
  assert.deepEqual(await alerts("exhausted"), []);
});

test("a pace that the quota can sustain fires no burn alert", async (t) => {
  const { clock, use, alerts } = await setupAlerts(t, "2027-01-13T00:00:00Z");

  for (let hour = 1; hour < 24; hour++) {
    clock.advance(HOUR);
    await use(300);
  }

  assert.deepEqual(await alerts("burn_rate"), []);
});

test("a caller cannot read the alerts", async (t) => {
  const { weir, key } = await setupAlerts(t);

  assertError(await weir.get("/alerts", key), 403);
});
