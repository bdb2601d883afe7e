import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertHas,
  assertOutOfQuota,
  assertServed,
  costing,
  DAY,
  HOUR,
  meterFor,
  NOON,
  ok,
  parallel,
  setup,
  tally,
} from "./support/index.ts";

const daily = { unit: "tokens", per: "day", limit: 1000 };

/** A key with 1,000 tokens a day. */
async function setupGrants(t) {
  const { weir, provider, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits: [daily] });
  const grant = async (id, amount, lasts, owner = { key }) =>
    ok(
      await weir.post("/grants", {
        id,
        ...owner,
        unit: "tokens",
        amount,
        expires_at: clock.iso(lasts),
      }),
    );
  const use = async (tokens) => assertServed(await weir.chat(key, costing(tokens)));
  return { weir, provider, clock, key, grant, use };
}

test("a grant reopens a spent quota, once however often it is sent", async (t) => {
  const { weir, key, grant, use } = await setupGrants(t);
  await use(1000);
  assertOutOfQuota(await weir.chat(key));

  await parallel(5, () => grant("g", 500, 7 * DAY));

  assertHas(await weir.limit(key), { limit: 1000, granted: 500, used: 1000, remaining: 500 });
  await use(500);
  assertHas(await weir.limit(key), { granted: 500, used: 1500, remaining: 0 });
  assertOutOfQuota(await weir.chat(key));
});

test("a grant is spent once across windows and restarts, after the day's own", async (t) => {
  const { weir, clock, key, grant, use } = await setupGrants(t);
  await grant("g", 500, 7 * DAY);

  for (const [tokens, left] of [
    [900, 500],
    [1200, 300],
    [1300, 0],
  ]) {
    await use(tokens);
    clock.advance(DAY);
    assertHas(await weir.limit(key), { granted: left, used: 0, remaining: 1000 + left });
    await weir.restart("SIGKILL");
    assert.equal((await weir.limit(key)).granted, left);
  }
});

test("a grant that expires before the reset is spent first, and the rest of it lapses", async (t) => {
  const { weir, clock, key, grant, use } = await setupGrants(t);
  await grant("g", 500, HOUR);
  await use(300);

  clock.advance(HOUR - 1);
  assertHas(await weir.limit(key), { granted: 500, remaining: 1200 });
  clock.advance(1);
  assertHas(await weir.limit(key), { granted: 300, used: 300, remaining: 1000 });
});

test("of two grants, the one that expires sooner is spent first", async (t) => {
  const { weir, clock, key, grant, use } = await setupGrants(t);
  await grant("later", 500, 9 * DAY);
  await grant("sooner", 400, 3 * DAY);

  await use(1450);

  clock.advance(4 * DAY);
  assert.equal((await weir.limit(key)).granted, 450);
});

test("parallel calls spend the quota and the grant, and no more", async (t) => {
  const { weir, provider, clock, key, grant } = await setupGrants(t);
  await grant("g", 500, 7 * DAY);

  const replies = await parallel(40, () => weir.chat(key, costing(100)));

  assert.deepEqual(tally(replies), { 200: 15, 429: 25 });
  assert.equal(provider.tokens, 1500);
  clock.advance(DAY);
  assert.equal((await weir.limit(key)).granted, 0);
});

test("a refund returns to a grant what it paid", async (t) => {
  const { weir, clock, key, grant } = await setupGrants(t);
  const meter = meterFor(weir, key);
  await grant("g", 500, 7 * DAY);
  ok(await meter.settle("r", { input_tokens: 1300 }));
  clock.advance(DAY);
  assert.equal((await weir.limit(key)).granted, 100);

  ok(await meter.release("r"));

  assert.equal((await weir.limit(key)).granted, 500);
});

test("a team's grant is shared by its keys, and helps nobody else", async (t) => {
  const { weir, key, grant } = await setupGrants(t);
  const { team_id } = ok(await weir.post("/team/new", { limits: [daily] }));
  const [first, second] = await parallel(2, () => weir.makeKey({ team_id }));
  await grant("g", 500, 7 * DAY, { team_id });

  assertServed(await weir.chat(first, costing(1200)));
  assertServed(await weir.chat(second, costing(300)));

  assertOutOfQuota(await weir.chat(first));
  assertOutOfQuota(await weir.chat(key, costing(1200)));
});
