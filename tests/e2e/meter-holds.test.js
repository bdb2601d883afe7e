import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertOutOfQuota,
  assertRateLimited,
  assertSameTime,
  assertServed,
  costing,
  MINUTE,
  MODEL,
  meterFor,
  NO_HOLD_AFTER_KILL,
  NOON,
  ok,
  parallel,
  SECOND,
  setup,
  tally,
  until,
} from "./support/index.ts";

async function setupMeter(t, fields = {}) {
  const { weir, provider, clock } = await setup(t, {
    now: NOON,
    config: { server: { hold_wait: 0.05 } },
  });
  const key = await weir.makeKey({
    limits: [{ unit: "tokens", per: "day", limit: 10_000 }],
    ...fields,
  });
  const balance = () => weir.limit(key, { per: "day" });
  return { weir, provider, clock, key, balance, meter: meterFor(weir, key) };
}

test("a reserve holds, once however often it is sent, until its settle", async (t) => {
  const { clock, meter, balance } = await setupMeter(t);

  for (const reply of await parallel(10, () => meter.reserve("r", { max_output_tokens: 2000 }))) {
    assertHas(ok(reply), { request_id: "r", status: "held", max_output_tokens: 2000 });
    assertSameTime(reply.body.expires_at, clock.iso(10 * MINUTE));
  }
  assertHas(await balance(), { used: 0, held: 2900, remaining: 7100 });

  assertHas(ok(await meter.settle("r")), { status: "charged", duplicate: false });
  assertHas(await balance(), { used: 1000, held: 0 });
});

test("reserves and proxied calls share the same limits and refusals", async (t) => {
  const { weir, key, meter } = await setupMeter(t, { max_parallel_requests: 1, models: [MODEL] });
  assertServed(await weir.chat(key, costing(8000)));

  assertError(await meter.reserve("model", { model: "other" }), 403, "model_not_allowed");
  assertOutOfQuota(await meter.reserve("large", { input_tokens: 2001 }));
  assert.equal(
    ok(await meter.reserve("lowered", { max_output_tokens: 5000 })).max_output_tokens,
    1100,
  );
  assertRateLimited(await meter.reserve("second"));
  assertRateLimited(await weir.chat(key));
});

test("parallel reserves never hold more than the quota", async (t) => {
  const { meter, balance } = await setupMeter(t);

  const replies = await parallel(30, (index) => meter.reserve(`r-${index}`));

  assert.deepEqual(tally(replies), { 200: 10, 429: 20 });
  assertHas(await balance(), { held: 10_000, remaining: 0 });
});

test("a hold expires, and its late settle still charges", async (t) => {
  const { clock, meter, balance } = await setupMeter(t);
  ok(await meter.reserve("r", { ttl_seconds: 60 }));

  clock.advance(59 * SECOND);
  assert.equal((await balance()).held, 1000);
  clock.advance(2 * SECOND);
  await until(async () => (await balance()).held === 0);

  assertHas(ok(await meter.settle("r")), { status: "charged" });
  assertHas(await balance(), { used: 1000, held: 0 });
});

test("a settle after a restart that lost its hold charges once", async (t) => {
  const { weir, meter, balance } = await setupMeter(t);
  ok(await meter.reserve("r"));

  await weir.restart("SIGKILL");

  assertHas(ok(await meter.settle("r")), { status: "charged", duplicate: false });
  assertHas(await balance(), { used: 1000, ...NO_HOLD_AFTER_KILL });
});

test("a release frees the hold, and a settle after it charges nothing", async (t) => {
  const { weir, meter, balance } = await setupMeter(t);
  ok(await meter.reserve("r"));

  assertHas(ok(await meter.release("r")), {
    request_id: "r",
    status: "released",
    duplicate: false,
  });
  assertHas(ok(await meter.release("r")), { status: "released", duplicate: true });
  assertHas(await balance(), { used: 0, held: 0 });
  await weir.restart("SIGKILL");

  assertHas(ok(await meter.settle("r")), { status: "released" });
  assertHas(await balance(), { used: 0, held: 0 });
});

test("a release after a settle refunds it once, as a new entry", async (t) => {
  const { weir, key, meter, balance } = await setupMeter(t);
  ok(await meter.settle("kept"));
  ok(await meter.settle("r"));

  const replies = (await parallel(10, () => meter.release("r"))).map(ok);

  assert.deepEqual(new Set(replies.map(({ status }) => status)), new Set(["refunded"]));
  assert.equal(replies.filter(({ duplicate }) => !duplicate).length, 1);
  ok(await meter.settle("r"));
  assert.equal((await balance()).used, 1000);
  await weir.restart("SIGKILL");
  assert.equal((await balance()).used, 1000);
  assert.deepEqual(
    (await weir.spendLogs(key)).map((row) => row.total_tokens).sort(),
    [-1000, 1000, 1000],
  );
});

test("a reserve that arrives after its settle holds nothing", async (t) => {
  const { meter, balance } = await setupMeter(t);
  ok(await meter.settle("r"));

  await meter.reserve("r");

  assertHas(await balance(), { used: 1000, held: 0 });
});

test("reserves, settles and releases in any order end with nothing used or held", async (t) => {
  const { meter, balance } = await setupMeter(t, {
    limits: [{ unit: "tokens", per: "day", limit: 1e6 }],
  });
  const steps = [meter.reserve, meter.settle, meter.release];

  await parallel(30, (index) => parallel(6, (step) => steps[(index + step) % 3](`r-${index}`)));

  assertHas(await balance(), { used: 0, held: 0 });
});

test("a blocked key cannot reserve, but use that has happened is still charged", async (t) => {
  const { weir, key, meter } = await setupMeter(t);
  ok(await weir.post("/key/block", { key }));

  assertError(await meter.reserve("new"), 401, "invalid_api_key");
  assertHas(ok(await meter.settle("old")), { status: "charged" });
});

test("a settle that names no customer is for the one that its reserve named", async (t) => {
  const { weir, key, meter } = await setupMeter(t);
  const limits = [{ unit: "tokens", per: "day", limit: 5000 }];
  ok(await weir.post("/customer/new", { user_id: "buyer", limits }));

  ok(await meter.reserve("r", { max_output_tokens: 2000, user: "buyer" }));
  ok(await meter.settle("r"));

  const usage = ok(await weir.get("/v1/usage?customer=buyer", key));
  assertHas(usage.limits.at(-1), { scope: "customer", used: 1000, held: 0 });
});

test("a model that the gateway does not serve is metered at its list price", async (t) => {
  const { meter } = await setupMeter(t, { max_budget: 5 });

  // $3 and $15 a million tokens.
  for (const model of ["claude-sonnet-4-5", "anthropic/claude-sonnet-4-5"]) {
    assertHas(ok(await meter.settle(model, { model })), { cost: 0.0042 });
  }
  assertError(await meter.settle("own", { model: "home-made" }), 400, "model_not_priced");
});
