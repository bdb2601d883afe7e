import assert from "node:assert/strict";
import { copyFileSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import {
  assertError,
  assertHas,
  assertOutOfQuota,
  assertServed,
  meterFor,
  newDatabase,
  ok,
  Postgres,
  parallel,
  scratchDir,
  serial,
  setup,
  until,
} from "./support/index.ts";
import { failureToStart, metric, startNodes, Traffic } from "./support/nodes.ts";
import { startPostgresRelay } from "./support/postgres-relay.ts";
import { setupProtocols } from "./support/protocols.ts";
import { sharedRedisUrl } from "./support/redis.ts";
import { QUOTA, survive, TOKENS_A_CALL, untilWhole } from "./support/survival.ts";

const BACKLOG = 'weir_store_backlog{[^}]*"spool"[^}]*}';
const call = (node, key, headers) => node.chat(key, { max_tokens: 10 }, headers);
const quotaFor = (calls) => ({ limits: [{ ...QUOTA, limit: calls * TOKENS_A_CALL }] });
const untilAway = (node) =>
  until(async () => (await node.get("/health/readiness")).body.db === "failing", "it is away");

async function behindRelay(t, options = {}) {
  const relay = await startPostgresRelay(t, await newDatabase());
  const env = { DATABASE_URL: relay.url, REDIS_URL: await sharedRedisUrl() };
  return { relay, ...(await startNodes(t, { env, ...options })) };
}

/** One node with no Redis. */
async function aloneBehindRelay(t, args) {
  const relay = await startPostgresRelay(t, await newDatabase());
  const env = { DATABASE_URL: relay.url };
  return { relay, ...(await setup(t, { env, args })) };
}

describe("faults", { concurrency: 2 }, () => {
  test("PostgreSQL restarted, cleanly and after a crash", async (t) => {
    const postgres = await Postgres.start();
    t.after(() => postgres.dispose());
    const env = { DATABASE_URL: postgres.url, REDIS_URL: await sharedRedisUrl() };
    const cluster = await startNodes(t, { env });
    await survive(cluster, async (traffic) => {
      for (const signal of ["SIGINT", "SIGQUIT"]) {
        await postgres.stop(signal);
        await traffic.untilMoreAreServed();
        await postgres.start();
        await untilWhole(cluster.nodes);
        await traffic.untilMoreAreServed();
      }
    });
  });

  test("PostgreSQL silent", async (t) => {
    const { relay, ...cluster } = await behindRelay(t);
    await survive(cluster, async (traffic) => {
      relay.freeze();
      for (const node of cluster.nodes) await untilAway(node);
      await traffic.untilMoreAreServed();
      relay.restore();
    });
  });

  test("a commit that fails leaves no room for its call's tokens on another node", async (t) => {
    const DATABASE_URL = await newDatabase();
    const relay = await startPostgresRelay(t, DATABASE_URL);
    const env = { DATABASE_URL, REDIS_URL: await sharedRedisUrl() };
    const envs = [{ DATABASE_URL: relay.url }];
    const { nodes, makeKey } = await startNodes(t, { count: 2, env, envs });
    const key = await makeKey(quotaFor(1));
    const first = call(nodes[0], key);
    await relay.freezeInNextCommit();
    // By then the other node has the lock, and has read the quota from the ledger again.
    await until(async () => (await metric(nodes[1], "weir_redis_rebuilds_total")) > 0);
    const second = call(nodes[1], key);
    assertServed(await first);
    relay.restore();
    assertOutOfQuota(await second);
  });

  test("replies dropped after the commit", async (t) => {
    const { relay, ...cluster } = await behindRelay(t);
    const traffic = await survive(cluster, async (traffic) => {
      await serial(10, () => relay.dropNextCommit());
      await traffic.untilMoreAreServed();
    });
    assert.equal(traffic.served.length, traffic.calls.length);
  });

  test("replies dropped after the commit, of calls and of deliveries, as outages begin", async (t) => {
    const { relay, ...cluster } = await behindRelay(t);
    await survive(cluster, async (traffic) => {
      for (const table of ["COPY weir.entries", "INTO spools", "INTO spools"]) {
        await relay.dropNextCommit({ of: table, andCut: true });
        for (const node of cluster.nodes) await untilAway(node);
        await until(async () => (await metric(cluster.nodes[0], BACKLOG)) > 0);
        relay.restore();
      }
      await untilWhole(cluster.nodes);
      await traffic.untilMoreAreServed();
    });
  });

  test("nodes killed and started again", async (t) => {
    const { nodes, makeKey } = await behindRelay(t);
    const key = await makeKey({ limits: [QUOTA] });
    const traffic = new Traffic(nodes, key);
    try {
      for (const node of nodes.slice(0, 2)) {
        await traffic.untilMoreAreServed();
        await node.restart("SIGKILL");
      }
      await traffic.untilMoreAreServed();
    } finally {
      await traffic.stop();
    }
    const logged = (await nodes[0].spendLogs(key)).map((row) => row.request_id);
    const distinct = new Set(logged);
    assert.equal(distinct.size, logged.length);
    for (const { headers } of traffic.served) assert.ok(distinct.has(headers["x-request-id"]));
    assert.ok(logged.length <= traffic.calls.length);
    for (const node of nodes) {
      await until(async () => (await node.limit(key)).used === TOKENS_A_CALL * logged.length);
    }
  });

  test("in an outage known keys work within their quotas, and the rest can be retried", async (t) => {
    const config = { server: { hold_wait: 0.1 } };
    const { relay, nodes, makeKey } = await behindRelay(t, { config });
    const key = await makeKey(quotaFor(10));
    const idle = await nodes[0].makeKey(quotaFor(10));
    const rated = await makeKey({ rpm_limit: 100 });
    assertServed(await call(nodes[0], key));
    relay.cut();
    for (const node of nodes) await untilAway(node);

    const replies = await serial(15, (i) => call(nodes[i % 3], key));
    assert.deepEqual(
      replies.map((reply) => reply.status),
      [...Array(9).fill(200), ...Array(6).fill(429)],
    );
    assert.equal(await metric(nodes[1], BACKLOG), 3);
    assertServed(await call(nodes[2], rated));
    assertHas(ok(await nodes[0].get("/health/readiness")), { status: "degraded" });
    assert.equal(await metric(nodes[0], 'weir_store_up{[^}]*"postgresql"[^}]*}'), 0);
    for (const refused of [
      await call(nodes[0], idle),
      await call(nodes[0], rated, { "idempotency-key": "new" }),
      await meterFor(nodes[0], rated).settle("r-1"),
      await nodes[0].post("/key/generate", {}),
    ]) {
      assertError(refused, 503);
      assert.ok(refused.headers["retry-after"]);
    }

    relay.restore();
    await untilWhole(nodes);
    await until(async () => (await nodes[1].limit(key)).held === 0);
    assertOutOfQuota(await call(nodes[1], key));
    assert.equal((await nodes[2].spendLogs(key)).length, 10);
    assertServed(await call(nodes[0], idle));
  });

  test("a spool outlives its process, and is delivered once to its own database", async (t) => {
    const { relay, weir } = await aloneBehindRelay(t);
    const key = await weir.makeKey(quotaFor(6));
    assertServed(await call(weir, key));
    relay.cut();
    for (const reply of await serial(5, () => call(weir, key))) assertServed(reply);
    assertOutOfQuota(await call(weir, key));
    await weir.stop("SIGKILL");

    const saved = scratchDir();
    const copySpool = (from, to) => {
      for (const name of ["spool.db", "spool.db-wal", "spool.db-shm"]) {
        rmSync(join(to, name), { force: true });
        if (existsSync(join(from, name))) copyFileSync(join(from, name), join(to, name));
      }
    };
    copySpool(weir.dataDir, saved);
    const elsewhere = { DATABASE_URL: await newDatabase() };
    const refusal = await failureToStart(elsewhere, undefined, weir.dataDir);
    assert.match(refusal, /holds 5 charges for another database/);

    relay.restore();
    // The second time is as if it had died between the commit and trimming its spool.
    await serial(2, async () => {
      copySpool(saved, weir.dataDir);
      await weir.start();
      assertOutOfQuota(await call(weir, key));
      await untilWhole([weir]);
      assert.equal((await weir.spendLogs(key)).length, 6);
      await weir.stop();
    });
  });

  test("a full spool refuses calls until it can be delivered", async (t) => {
    const { relay, weir, provider } = await aloneBehindRelay(t, ["--spool-limit", "3"]);
    const key = await weir.makeKey();
    relay.cut();
    await untilAway(weir);
    for (const reply of await serial(3, () => call(weir, key))) assertServed(reply);
    assert.match(assertError(await call(weir, key), 503), /cannot record charges/);
    assert.equal(provider.calls, 3);
    assert.equal((await weir.get("/health/readiness")).status, 503);

    relay.restore();
    await untilWhole([weir]);
    assertServed(await call(weir, key));
    assert.equal((await weir.spendLogs(key)).length, 4);
  });

  test("a call with an Idempotency-Key that ends in an outage is charged once", async (t) => {
    const { relay, weir, provider } = await aloneBehindRelay(t);
    const key = await weir.makeKey();
    const begin = () => weir.beginChat(key, { mock: { hold: true } }, { "idempotency-key": "k" });
    const finish = async (running) => {
      provider.release();
      return running.done;
    };
    const first = begin();
    await until(() => provider.active === 1);
    relay.cut();
    assertError(await finish(first), 503);

    relay.restore();
    await untilWhole([weir]);
    const second = begin();
    await until(() => provider.active === 1);
    assertServed(await finish(second));
    assert.equal((await weir.spendLogs(key)).length, 1);
  });

  test("a response stored in an outage can be fetched after it", async (t) => {
    const relay = await startPostgresRelay(t, await newDatabase());
    const { weir, key, call } = await setupProtocols(t, {
      env: { DATABASE_URL: relay.url },
      key: {},
    });
    relay.cut();
    const { id } = ok(await call("responses"));
    relay.restore();
    await untilWhole([weir]);
    assertServed(await weir.get(`/v1/responses/${id}`, key));
  });

  test("a node with no Redis that was replaced while cut off delivers, but admits nothing", async (t) => {
    const url = await newDatabase();
    const relay = await startPostgresRelay(t, url);
    const { weir: old } = await setup(t, { env: { DATABASE_URL: relay.url } });
    const key = await old.makeKey();
    relay.cut();
    for (const reply of await parallel(2, () => call(old, key))) assertServed(reply);
    const { weir: successor } = await setup(t, { env: { DATABASE_URL: url } });
    relay.restore();

    await old.printed(/another node took over/);
    assertError(await call(old, key), 503);
    assert.equal((await old.get("/health/readiness")).status, 503);
    assert.equal((await successor.untilLogged(key, 2)).length, 2);
  });
});
