import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertServed,
  configFor,
  DATABASE_PASSWORD,
  MASTER_KEY,
  meterFor,
  newDatabase,
  ok,
  PgBouncer,
  runWeir,
  setup,
  sql,
  throughPort,
  unusedPort,
  writeConfig,
} from "./support/index.ts";
import { failureToStart, startNodes } from "./support/nodes.ts";
import { sharedRedisUrl } from "./support/redis.ts";
import { survive } from "./support/survival.ts";

test("a database that cannot be used stops the start, and no secret is printed", async () => {
  const url = await newDatabase();
  const withPassword = (password) => url.replace(DATABASE_PASSWORD, password);
  for (const [DATABASE_URL, complaint] of [
    [withPassword("hunter2"), /database_url: .*password authentication failed for user "weir"/],
    [throughPort(url, await unusedPort()), /Connection refused/],
    [`${url}_absent`, /database ".*_absent" does not exist/],
    [url.replace("postgresql", "mysql"), /the URL must be postgresql:/],
    [withPassword("a@hunter2"), /percent-encoded/],
    [withPassword("a/hunter2"), /percent-encoded/],
    [withPassword("hunter2%"), /percent-encoded/],
    [`${url}?hunter2=1`, /libpq's options/],
  ]) {
    assert.match(await failureToStart({ DATABASE_URL }), complaint);
  }
});

test("a cluster needs a supplied master key", async () => {
  const env = { DATABASE_URL: await newDatabase(), REDIS_URL: await sharedRedisUrl() };
  const config = { model_list: [] };
  assert.match(await failureToStart(env, config), /a cluster needs a master key/);
  const check = ["check", writeConfig(config)];
  assert.equal((await runWeir(check, env)).exit, 1);
  assert.equal((await runWeir(check, { ...env, WEIR_MASTER_KEY: MASTER_KEY })).exit, 0);
});

test("a second node is refused unless both have Redis", async (t) => {
  const DATABASE_URL = await newDatabase();
  const { weir } = await setup(t, { env: { DATABASE_URL } });
  const key = await weir.makeKey();
  for (const more of [{}, { REDIS_URL: await sharedRedisUrl() }]) {
    assert.match(await failureToStart({ DATABASE_URL, ...more }), /another weir node .* redis_url/);
  }
  assertServed(await weir.chat(key));

  await weir.stop("SIGKILL");
  const { weir: successor } = await setup(t, { env: { DATABASE_URL } });
  assert.equal((await successor.spendLogs(key)).length, 1);
});

test("a reload cannot change the database", async (t) => {
  const settings = async () => ({ general_settings: { database_url: await newDatabase() } });
  const { weir, provider } = await setup(t, { config: await settings() });
  weir.reload(configFor(provider, await settings()));
  await weir.printed(/database_url .* only with a restart/);
});

test("nodes that start together make one schema, beside LiteLLM's and with few rights", async (t) => {
  const url = await newDatabase();
  const { pathname } = new URL(url);
  const role = `role_${pathname.slice(1)}`;
  sql(
    url,
    `SET search_path = public;
     CREATE TABLE "LiteLLM_VerificationToken" (token TEXT PRIMARY KEY, spend FLOAT);
     CREATE TABLE entries (note TEXT);
     INSERT INTO "LiteLLM_VerificationToken" VALUES ('abc', 1.5);
     CREATE ROLE ${role} LOGIN PASSWORD '${DATABASE_PASSWORD}';
     GRANT CREATE ON DATABASE ${pathname.slice(1)} TO ${role};
     GRANT ALL ON ALL TABLES IN SCHEMA public TO ${role};`,
  );
  const theirs = () =>
    sql(
      url,
      `SELECT relname, xmin FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY 1;
       SELECT xmin, * FROM public."LiteLLM_VerificationToken"; TABLE public.entries`,
    );
  const before = theirs();
  const DATABASE_URL = `${url.replace("//weir:", `//${role}:`)}?schema=public&connection_limit=10`;
  const env = { DATABASE_URL, REDIS_URL: await sharedRedisUrl() };
  const { nodes, makeKey } = await startNodes(t, { count: 5, env });

  const key = await makeKey({});
  for (const node of nodes) assertServed(await node.chat(key));
  assert.equal(sql(url, "SELECT count(*) FROM format; SELECT count(*) FROM entries"), "1\n5");
  assert.equal(theirs(), before);
});

test("three nodes work through PgBouncer in transaction mode, and through its restart", async (t) => {
  const url = await newDatabase();
  const pooler = await PgBouncer.start(url);
  t.after(() => pooler.dispose());
  const env = { DATABASE_URL: throughPort(url, pooler.port), REDIS_URL: await sharedRedisUrl() };
  const cluster = await startNodes(t, { env });
  await survive(cluster, async (traffic) => {
    const key = await cluster.makeKey({});
    ok(await meterFor(cluster.nodes[0], key).reserve("r-1"));
    ok(await meterFor(cluster.nodes[1], key).settle("r-1"));
    ok(await cluster.nodes[2].get("/v1/usage/history", key));
    await pooler.stop("SIGQUIT");
    await traffic.untilMoreAreServed();
    await pooler.start();
  });
});
