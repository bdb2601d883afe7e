import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertOutOfQuota,
  assertServed,
  configFor,
  costing,
  deployment,
  MASTER_KEY,
  NOON,
  parallel,
  serial,
  setup,
  startProvider,
  until,
} from "./support/index.ts";

const planOf = (limit) => ({ pro: { limits: [{ unit: "tokens", per: "day", limit }] } });

async function setupPlan(t) {
  const { weir, provider } = await setup(t, { now: NOON, config: { plans: planOf(1000) } });
  return { weir, provider, key: await weir.makeKey({ plan: "pro" }) };
}

test("SIGHUP applies new limits and keeps their use", async (t) => {
  const { weir, provider, key } = await setupPlan(t);
  assertServed(await weir.chat(key, costing(1000)));
  assertOutOfQuota(await weir.chat(key));

  weir.reload(configFor(provider, { plans: planOf(5000) }));
  await until(async () => (await weir.limit(key)).limit === 5000);

  assertServed(await weir.chat(key));
  assert.equal((await weir.limit(key)).used, 1020);
});

test("a quota that a reload brings back counts the use while it was gone", async (t) => {
  const { weir, provider, key } = await setupPlan(t);
  const limitsAre = (count) => until(async () => (await weir.usage(key)).limits.length === count);
  assertServed(await weir.chat(key, costing(400)));
  weir.reload(configFor(provider, { plans: { pro: { limits: [] } } }));
  await limitsAre(0);
  assertServed(await weir.chat(key, costing(600)));

  weir.reload(configFor(provider, { plans: planOf(1000) }));
  await limitsAre(1);
  assertOutOfQuota(await weir.chat(key));
});

test("a stream outlives the reload that removes its model, at its old price", async (t) => {
  const { weir, provider, key } = await setupPlan(t);
  const next = await startProvider(t);
  const stream = weir.beginChat(key, { stream: true, max_tokens: 10, mock: { hold: 3 } });
  await stream.untilEvents(3);

  weir.reload(configFor(next, { plans: planOf(1000), model_list: [deployment(next, "newer")] }));
  await until(async () => (await weir.get("/v1/models")).text.includes("newer"));
  provider.release();

  assert.equal((await stream.done).events.at(-1), "[DONE]");
  assertHas((await weir.spendLogs(key))[0], { total_tokens: 20, spend: 0.00003 });
  assertError(await weir.chat(key), 404);
  assertServed(await weir.chat(key, { model: "newer" }));
  assert.equal(next.calls, 1);
});

test("reloads under load drop no call and lose no charge", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON, config: { plans: planOf(1e8) } });
  const key = await weir.makeKey({ plan: "pro" });
  let reloading = true;
  const load = parallel(8, async (index) => {
    for (let calls = 0; reloading && calls < 1000; calls++) {
      assertServed(await weir.chat(key, { stream: index % 2 === 0 }));
    }
  });
  const reloads = serial(10, async (index) => {
    weir.reload(configFor(provider, { plans: planOf(2e8 + index) }));
    await until(async () => (await weir.limit(key)).limit === 2e8 + index);
  }).finally(() => {
    reloading = false;
  });

  await Promise.all([load, reloads]);

  assertHas(await weir.limit(key), { used: provider.tokens, held: 0 });
});

test("a bad file is reported, the old one stays, and a mended one is taken", async (t) => {
  const { weir, provider, key } = await setupPlan(t);

  for (const [config, report] of [
    ["plans: [unclosed", /config\.yaml:\d+/],
    [configFor(provider, { plans: planOf(5000), overload: { max_in_flite: 1 } }), /max_in_flite/],
    [configFor(provider, { plans: {} }), /plan.*\bpro\b/],
  ]) {
    weir.reload(config);
    await weir.printed(report);
    assertServed(await weir.chat(key));
    assert.equal((await weir.limit(key)).limit, 1000);
  }

  weir.reload(configFor(provider, { plans: planOf(5000) }));
  await until(async () => (await weir.limit(key)).limit === 5000);
});

test("a reload can change the master key", async (t) => {
  const { weir, provider } = await setup(t);

  weir.reload(configFor(provider, { general_settings: { master_key: "sk-rotated" } }));
  await until(async () => (await weir.get("/key/list", "sk-rotated")).status === 200);

  assertError(await weir.get("/key/list", MASTER_KEY), 401);
});
