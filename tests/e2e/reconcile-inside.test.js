import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertServed,
  configFor,
  deployment,
  HOUR,
  MODEL,
  meterFor,
  NOON,
  ok,
  PRICES,
  parallel,
  serial,
  setup,
  until,
} from "./support/index.ts";
import { startNodes, Traffic } from "./support/nodes.ts";
import { sql } from "./support/postgres.ts";
import { findingsOf, reconcile } from "./support/reconcile.ts";
import { emptySharedRedis, sharedRedisUrl } from "./support/redis.ts";

const limits = [
  { unit: "tokens", per: "day", limit: 1e9 },
  { unit: "usd", per: "month", limit: 1000 },
];

async function setupBooks(t, config) {
  const { weir, clock, provider } = await setup(t, { now: NOON, config });
  const key = await weir.makeKey({ limits });
  const meter = meterFor(weir, key);
  await serial(3, (index) => meter.settle(`r-${index}`));
  const damage = async (statements) => {
    await weir.stop();
    const { DATABASE_URL } = weir.stores;
    if (DATABASE_URL) sql(DATABASE_URL, statements);
    else execFileSync("sqlite3", ["-init", "/dev/null", join(weir.dataDir, "weir.db"), statements]);
    await emptySharedRedis(); // So that a cluster's counters start from the damage too.
    await weir.start();
  };
  const used = async (unit) => (await weir.limit(key, { unit })).used;
  return { weir, clock, provider, key, meter, damage, used };
}

test("live traffic causes no finding", async (t) => {
  const { weir } = await setup(t, { config: { limits } });
  const key = await weir.makeKey({ limits });
  const meter = meterFor(weir, key);
  await meter.settle("first");
  await weir.restart();
  let isOver = false;
  const traffic = parallel(4, async (lane) => {
    for (let i = 0; !isOver; i++) {
      assertServed(await weir.chat(key));
      ok(await meter.settle(`${lane}-${i}`));
      if (i % 3 === 0) ok(await meter.release(`${lane}-${i}`));
    }
  });

  const reports = await serial(25, () => reconcile(weir)).finally(() => {
    isOver = true;
  });
  await traffic;

  assert.deepEqual(
    reports.flatMap((report) => report.findings),
    [],
  );
  assertHas(reports.at(-1).checked, { rollups: 2, counters: 4 });
});

test("nor does traffic on other nodes", async (t) => {
  const { nodes, makeKey } = await startNodes(t, { env: { REDIS_URL: await sharedRedisUrl() } });
  const traffic = new Traffic(nodes, await makeKey({ limits }));
  await until(() => traffic.calls.length > 20);

  const reports = await serial(30, (index) => reconcile(nodes[index % nodes.length])).finally(() =>
    traffic.stop(),
  );

  assert.deepEqual(
    reports.flatMap((report) => report.findings),
    [],
  );
  assertHas(reports.at(-1).checked, { counters: 2 });
});

test("a call that was proxied and also metered is charged once", async (t) => {
  const { weir, key, meter, used } = await setupBooks(t);
  const id = (await weir.chat(key)).headers["x-request-id"];
  await meter.settle(id, { input_tokens: 10, output_tokens: 10 });

  assert.deepEqual(findingsOf(await reconcile(weir, undefined, "apply=true")), [`duplicate ${id}`]);

  assert.equal(await used("tokens"), 3020);
  assertHas(await reconcile(weir), { clean: true });
});

test("a wrong rollup, and the counter that came from it, are repaired", async (t) => {
  const { weir, damage, used } = await setupBooks(t);
  await damage(
    "UPDATE rollups SET input = input + 5 WHERE owner > 0; DELETE FROM rollups WHERE owner = 0",
  );
  assert.equal(await used("tokens"), 3005);

  const found = await reconcile(weir);
  assertHas(found.counts, { rollup: 2, counter: 0 });
  assert.equal(found.alerted, true);
  assertHas((await reconcile(weir, undefined, "apply=true")).counts, { rollup: 2, counter: 1 });

  assert.equal(await used("tokens"), 3000);
  assertHas(await reconcile(weir), { clean: true });
});

test("a lost entry and a wrong cost are found", async (t) => {
  const { weir, damage, used } = await setupBooks(t);
  await damage(`DELETE FROM entries WHERE provider_id = 'r-1';
                UPDATE entries SET cost = cost * 2 WHERE provider_id = 'r-2'`);

  const report = ok(await weir.post("/reconcile", { apply: true, limit: 5 }));

  assert.deepEqual(findingsOf(report), [
    "mispriced r-2",
    "missing r-1",
    "rollup null",
    "rollup null",
  ]);
  assert.equal(await used("usd"), 0.0022);
});

test("a run says when no call was to the model that it was given", async (t) => {
  const { weir } = await setup(t);
  ok(await meterFor(weir, await weir.makeKey()).settle("r"));
  assert.deepEqual((await reconcile(weir, undefined, "model=prod")).notes, ["No call matches."]);
  assert.deepEqual((await reconcile(weir, undefined, `model=${MODEL}`)).notes, []);
});

test("the schedule runs the inside checks and alerts", async (t) => {
  const { weir } = await setup(t, { config: { reconciliation: { every: "1s" } } });
  const key = await weir.makeKey();
  const id = (await weir.chat(key)).headers["x-request-id"];
  await meterFor(weir, key).settle(id, { input_tokens: 10, output_tokens: 10 });

  const alert = await until(async () => ok(await weir.get("/alerts")).data[0]);

  const report = ok(await weir.get(`/reconcile/${alert.reconciliation_id}`));
  assertHas(report, { trigger: "schedule", source: "ledger", apply: false });
  assert.deepEqual(findingsOf(report), [`duplicate ${id}`]);
});

test("repricing previews, then books the difference once, inside its range", async (t) => {
  const { weir, clock, provider, meter, used } = await setupBooks(t);
  clock.advance(HOUR);
  await meter.settle("after");
  const cheaper = { ...PRICES, input_cost_per_token: 0.0000005 };
  weir.reload(configFor(provider, { model_list: [deployment(provider, MODEL, cheaper)] }));
  await weir.printed(/reloaded the config/);
  const range = { model: MODEL, from: NOON, to: clock.iso() };
  const reprice = async (fields) =>
    ok(await weir.post("/reconcile/reprice", { ...range, ...fields }));

  const inside = await reconcile(weir);
  assert.equal(inside.clean, true);
  assert.match(inside.notes[0], /other than the one in force: 4/);
  assertHas((await reprice()).overcharged, { count: 3, usd: 0.00135 });
  assert.equal(await used("usd"), 0.0044);

  await parallel(3, () => reprice({ apply: true }));
  assert.equal(await used("usd"), 0.00305);
  assert.equal(await used("tokens"), 4000);
  assertHas(await reprice({ apply: true }), { clean: true });

  const dearer = { output_cost_per_token: 0.000003, apply: true };
  assert.equal((await reprice(dearer)).booked.count, 0);
  assertHas((await reprice({ ...dearer, undercharges: true })).booked, { count: 3, usd: 0.0003 });
  assertHas(await reconcile(weir), { clean: true });
  assertError(await weir.post("/reconcile/reprice", { model: MODEL }), 400);
  assertError(await weir.post("/reconcile/reprice", { ...range, input_cost_per_token: -1 }), 400);
});
