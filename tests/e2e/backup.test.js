import assert from "node:assert/strict";
import { cpSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertHas,
  assertServed,
  configFor,
  HOUR,
  meterFor,
  ok,
  runWeir,
  scratchDir,
  startProvider,
  startWeir,
  until,
  Weir,
} from "./support/index.ts";
import { DATABASE_PASSWORD, newDatabase, sql } from "./support/postgres.ts";

/** Each test chooses its stores, whatever WEIR_TEST_CLUSTER says. */
const OWN_STORES = { DATABASE_URL: "", REDIS_URL: "" };
const LIMITS = [{ unit: "tokens", per: "total", limit: 1_000_000_000 }];

/** A gateway on SQLite, or on this database, that starts with a copy of a directory if given one. */
async function gateway(t, { database_url, from } = {}) {
  const config = configFor(await startProvider(t), { general_settings: { database_url } });
  const weir = new Weir({ config, env: OWN_STORES });
  t.after(() => weir.dispose());
  if (from) cpSync(from, weir.dataDir, { recursive: true });
  await weir.start();
  return weir;
}

const command = (weir, ...args) =>
  runWeir([...args, "--config", weir.configFile, "--data-dir", weir.dataDir]);
const migrate = (directory, url) =>
  runWeir(["migrate", "--data-dir", directory, "--to", url, "--json"]);

test("migrate carries everything over, and the gateway goes on from there", async (t) => {
  const old = await gateway(t);
  const key = await old.makeKey({ user_id: "zoë", limits: LIMITS, metadata: { note: "\\ '\t" } });
  const once = { "idempotency-key": "first", "x-session-id": "\xff" };
  const first = await old.chat(key, {}, once);
  ok(await meterFor(old, key).settle("r-1"));
  ok(await old.post("/grants", { id: "g", key, unit: "tokens", amount: 5, duration: "1d" }));
  const range = { from: new Date(Date.now() - HOUR).toISOString(), to: new Date().toISOString() };
  const incident = { title: "Trouble", ...range, compensation: { strategy: "refund" } };
  ok(await old.post("/incidents", { id: "a", ...incident }));
  ok(await old.post("/incidents/a/apply", {}));
  const views = async (weir) => {
    const paths = ["/spend/logs", "/audit", "/grants", "/incidents", `/key/info?key=${key}`];
    const replies = await Promise.all(paths.map((path) => weir.get(path)));
    return [await weir.usage(key), ...replies.map(ok)];
  };
  const before = await views(old);
  const database_url = await newDatabase();

  const whileRunning = await migrate(old.dataDir, database_url);
  await old.stop("SIGKILL");
  const run = await migrate(old.dataDir, database_url);
  const repeated = await migrate(old.dataDir, database_url);

  assert.match(whileRunning.stderr, /Stop the gateway before migrating/);
  assert.equal(run.exit, 0, run.output);
  assert.match(repeated.stderr, /already holds data/);
  assert.deepEqual([whileRunning.exit, repeated.exit], [1, 1]);
  assertHas(JSON.parse(run.stdout).rows, { entries: 3, incidents: 1, receipts: 1 });
  const weir = await gateway(t, { database_url });
  assert.deepEqual(await views(weir), before);
  assert.equal((await weir.chat(key, {}, once)).text, first.text);
  assert.equal(ok(await meterFor(weir, key).settle("r-1")).duplicate, true);
  assertServed(await weir.chat(await weir.makeKey()));
  assert.equal((await weir.spendLogs()).length, 3);
  ok(await weir.post("/incidents", { id: "b", ...incident }));
  ok(await weir.post("/incidents/a/apply", {}));
  assert.equal((await weir.usage(key)).receipts.length, 1);
});

test("a migration that fails half-way leaves the database empty", async (t) => {
  const old = await gateway(t);
  assertServed(await old.chat(await old.makeKey()));
  await old.stop();
  const database_url = await newDatabase();
  const unused = await gateway(t);
  await unused.stop();
  assert.equal((await migrate(unused.dataDir, database_url)).exit, 0);
  sql(database_url, "ALTER TABLE rollups ADD CHECK (owner < 0)");

  const run = await migrate(old.dataDir, database_url);

  assert.equal(run.exit, 1);
  assert.equal(sql(database_url, "SELECT count(*) FROM accounts"), "0");
});

for (const store of ["SQLite", "PostgreSQL"]) {
  test(`a backup of ${store} under load is of one moment, and can be restored`, async (t) => {
    const databaseOrNone = () => (store === "SQLite" ? undefined : newDatabase());
    const weir = await gateway(t, { database_url: await databaseOrNone() });
    const key = await weir.makeKey({ limits: LIMITS });
    const backup = join(scratchDir(), "backup");
    let [settled, isDone] = [0, false];
    const load = (async () => {
      for (; !isDone && settled < 50_000; settled++)
        ok(await meterFor(weir, key).settle(`r-${settled}`));
    })();
    await until(() => settled >= 100, "there are charges");

    const atLeast = settled;
    const run = await command(weir, "backup", backup, "--json");
    isDone = true;
    await load;

    assert.equal(run.exit, 0, run.output);
    const { entries, metered_calls } = JSON.parse(run.stdout).rows;
    assert.ok(entries >= atLeast && entries <= settled);
    assert.equal(metered_calls, entries);
    assert.equal(statSync(backup).mode & 0o777, 0o700);
    const database_url = await databaseOrNone();
    if (database_url) assert.equal((await migrate(backup, database_url)).exit, 0);
    const restored = await gateway(t, database_url ? { database_url } : { from: backup });
    assert.equal((await restored.limit(key)).used, entries * 1000);
    assertServed(await restored.chat(key));
  });
}

test("a backup keeps the generated master key, and overwrites nothing", async (t) => {
  const weir = await startWeir(t, { env: OWN_STORES });
  const parent = scratchDir();
  const backUp = (from) => runWeir(["backup", `${parent}/copy/`, "--data-dir", from]);

  const ofNothing = await backUp(join(parent, "missing"));
  assert.deepEqual(readdirSync(parent), []);
  const [made, again] = [await backUp(weir.dataDir), await backUp(weir.dataDir)];

  assert.match(ofNothing.stderr, /there is no data of weir's in .*missing/);
  assert.match(made.stdout, /accounts +1\n/);
  assert.match(again.stderr, /exists already/);
  assert.equal(statSync(join(parent, "copy", "master_key")).mode & 0o777, 0o600);
  const wrongUrl = (await newDatabase()).replace(DATABASE_PASSWORD, "wrong-secret");
  const { exit, output } = await migrate(join(parent, "copy"), wrongUrl);
  assert.equal(exit, 1);
  assert.doesNotMatch(output, /wrong-secret/);
});

test("a directory that has moved to PostgreSQL is not backed up or served from its old file", async (t) => {
  const env = { ...OWN_STORES };
  const weir = await startWeir(t, { env });
  await weir.stop();
  env.DATABASE_URL = await newDatabase();
  assert.equal((await migrate(weir.dataDir, env.DATABASE_URL)).exit, 0);
  await weir.start();
  await weir.stop();
  const backUp = ["backup", join(scratchDir(), "backup"), "--data-dir", weir.dataDir];

  for (const args of [backUp, ["serve", "--port", "0", "--data-dir", weir.dataDir]]) {
    const run = await runWeir(args);
    assert.equal(run.exit, 1, run.output);
    assert.match(run.stderr, /last used with PostgreSQL.* Set DATABASE_URL.* delete .*\/node/);
  }

  rmSync(join(weir.dataDir, "node"));
  assert.equal((await runWeir(backUp)).exit, 0);
});
