import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertHas,
  assertOutOfQuota,
  assertRateLimited,
  assertServed,
  costing,
  DAY,
  NOON,
  ok,
  parallel,
  serial,
  setup,
  tally,
} from "./support/index.ts";

const tokens = (per, limit) => ({ unit: "tokens", per, limit });
const plans = {
  small: { limits: [tokens("day", 1000)] },
  large: { limits: [{ unit: "requests", per: "day", limit: 50 }, tokens("day", 5000)] },
};

/** A key that has used 600 tokens today, and a way to edit it. */
async function setupUsed(t, fields) {
  const { weir, provider, clock } = await setup(t, { now: NOON, config: { plans } });
  const key = await weir.makeKey(fields);
  assertServed(await weir.chat(key, costing(600)));
  const edit = async (changes) => ok(await weir.post("/key/update", { key, ...changes }));
  return { weir, provider, clock, key, edit };
}

test("raising, lowering, removing and restoring a quota keep its use", async (t) => {
  const { weir, key, edit } = await setupUsed(t, { limits: [tokens("day", 1000)] });

  await edit({ limits: [tokens("day", 500)] });
  assertHas(await weir.limit(key), { used: 600, remaining: 0 });
  assertOutOfQuota(await weir.chat(key));

  await edit({ limits: [] });
  assertServed(await weir.chat(key, costing(100)));

  await edit({ limits: [tokens("24h", 2000)] });
  assertHas(await weir.limit(key), { used: 700, remaining: 1300 });
});

test("a new quota starts from the ledger", async (t) => {
  const { weir, clock, key, edit } = await setupUsed(t, {});
  clock.advance(DAY);
  assertServed(await weir.chat(key, costing(100)));

  await edit({ max_budget: 1, limits: [tokens("day", 1000), tokens("month", 1000)] });

  assert.equal((await weir.limit(key, { per: "day" })).used, 100);
  assert.equal((await weir.limit(key, { per: "month" })).used, 700);
  assert.equal((await weir.limit(key, { unit: "usd" })).used, 0.00072);
});

test("a change of plan keeps use", async (t) => {
  const { weir, key, edit } = await setupUsed(t, { plan: "small" });

  await edit({ plan: "large" });
  assertHas(await weir.limit(key, { unit: "tokens" }), { limit: 5000, used: 600 });
  assertServed(await weir.chat(key, costing(600)));

  await edit({ plan: "small" });
  assertHas(await weir.limit(key), { limit: 1000, used: 1200 });
  assertOutOfQuota(await weir.chat(key));
});

test("a change of algorithm keeps a quota's use", async (t) => {
  const { weir, key, edit } = await setupUsed(t, { limits: [tokens("day", 1000)] });

  for (const algorithm of ["sliding_window", "token_bucket", "fixed_window"]) {
    await edit({ limits: [{ ...tokens("day", 1000), algorithm }] });
    assertHas(await weir.limit(key), { algorithm, used: 600 });
  }
});

test("an edit refills no rate", async (t) => {
  const { weir, key, edit } = await setupUsed(t, { rpm_limit: 1 });

  await edit({ metadata: { note: "edited" }, tpm_limit: 5000 });
  assertRateLimited(await weir.chat(key));

  await edit({ rpm_limit: 2 });
  assert.deepEqual(tally(await serial(2, () => weir.chat(key))), { 200: 1, 429: 1 });
});

test("a call in flight during an edit keeps its hold and is charged once", async (t) => {
  const { weir, provider, key, edit } = await setupUsed(t, { limits: [tokens("day", 1000)] });
  const call = weir.beginChat(key, { ...costing(300), mock: { hold: true } });
  await provider.untilHeld(1);

  await edit({ limits: [tokens("month", 9000), tokens("day", 2000)] });
  assertHas(await weir.limit(key, { per: "day" }), { used: 600, held: 300 });
  provider.release();
  assertServed(await call.done);

  for (const per of ["day", "month"])
    assertHas(await weir.limit(key, { per }), { per, used: 900, held: 0 });
});

test("edits racing with calls leave the counter equal to the ledger", async (t) => {
  const { weir, provider, key, edit } = await setupUsed(t, { limits: [tokens("day", 1e7)] });

  await Promise.all([
    parallel(8, () => serial(25, async () => assertServed(await weir.chat(key)))),
    serial(25, (index) => edit({ limits: [tokens(index % 2 ? "month" : "day", 1e7 + index)] })),
  ]);

  assertHas(await weir.limit(key), { used: provider.tokens, held: 0 });
});
