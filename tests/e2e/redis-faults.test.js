import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  assertError,
  assertOutOfQuota,
  assertRateLimited,
  assertServed,
  FakeClock,
  MINUTE,
  ok,
  parallel,
  serial,
  until,
} from "./support/index.ts";
import { metric, startNodes, Traffic, untilRedisIs } from "./support/nodes.ts";
import {
  moveSlot,
  Redis,
  startRedisCluster,
  startRedisRelay,
  startSentinel,
} from "./support/redis.ts";
import { QUOTA, SLOTS, survive, TOKENS_A_CALL } from "./support/survival.ts";

const served = (replies) => replies.filter((reply) => reply.status === 200).length;

async function onOwnRedis(t, options) {
  const redis = await Redis.start(t);
  return { redis, ...(await startNodes(t, { env: { REDIS_URL: redis.url }, ...options })) };
}

describe("faults", { concurrency: 2 }, () => {
  test("a dead node's slots expire, while a live stream keeps its own", async (t) => {
    const { nodes, provider, makeKey } = await onOwnRedis(t, { count: 2 });
    const key = await makeKey({ limits: [QUOTA, { ...SLOTS, limit: 2 }] });
    const stream = { stream: true, mock: { outputTokens: 30_000, eventDelayMs: 200 } };
    for (const node of nodes) node.beginChat(key, stream);
    await until(() => provider.active === 2);
    const busy = await makeKey({ limits: [QUOTA] });
    const traffic = new Traffic(nodes, busy);
    await traffic.untilMoreAreServed();
    await nodes[0].stop("SIGKILL");
    await traffic.untilMoreAreServed().finally(() => traffic.stop());
    assertRateLimited(await nodes[1].chat(key));

    const slotsHeld = async () => (await nodes[1].limit(key, { unit: "concurrent" })).held;
    await sleep(10_000); // With the wait below, 30 s at most.
    await until(async () => (await slotsHeld()) < 2);
    assertServed(await nodes[1].chat(key));
    assert.equal(await slotsHeld(), 1);
    const { used, held } = await nodes[1].limit(busy);
    const logged = await nodes[1].spendLogs(busy);
    assert.deepEqual([used, held], [TOKENS_A_CALL * logged.length, 0]);
    const rowsOf = (call) =>
      logged.filter((row) => row.request_id === call.headers["x-request-id"]);
    for (const call of traffic.served) assert.equal(rowsOf(call).length, 1);
    assert.ok(logged.length <= traffic.calls.length);
  });

  test("Redis frozen", async (t) => {
    const cluster = await onOwnRedis(t);
    const traffic = await survive(cluster, async () => {
      cluster.redis.signal("SIGSTOP");
      await untilRedisIs(cluster.nodes, "away").finally(() => cluster.redis.signal("SIGCONT"));
    });
    assert.ok(traffic.calls.some((call) => call.status === 503));
  });

  test("Redis restarted empty, emptied, and flushed of scripts", async (t) => {
    const { redis, ...cluster } = await onOwnRedis(t);
    await survive(cluster, async (traffic) => {
      await redis.stop();
      await redis.start();
      await untilRedisIs(cluster.nodes, "connected");
      await traffic.untilMoreAreServed();
      assert.equal(redis.ask("FLUSHALL"), "OK");
      await traffic.untilMoreAreServed();
      assert.equal(redis.ask("SCRIPT", "FLUSH"), "OK");
    });
  });

  test("Redis out of memory", async (t) => {
    const { redis, ...cluster } = await onOwnRedis(t);
    await survive(cluster, async () => {
      redis.ask("CONFIG", "SET", "maxmemory", 1);
      await untilRedisIs(cluster.nodes, "away");
      redis.ask("CONFIG", "SET", "maxmemory", 0);
    });
  });

  test("Sentinel fails over to a replica that is behind", async (t) => {
    const { primary, replica, env } = await startSentinel(t);
    const cluster = await startNodes(t, { env });
    await survive(cluster, async (traffic) => {
      replica.ask("CONFIG", "SET", "masterauth", "wrong");
      primary.ask("CLIENT", "KILL", "TYPE", "replica");
      await traffic.untilMoreAreServed();
      await primary.stop();
      await until(() => replica.ask("ROLE").startsWith("master"), "the replica is promoted");
    });
    const rebuilds = await parallel(3, (i) =>
      metric(cluster.nodes[i], "weir_redis_rebuilds_total"),
    );
    assert.ok(rebuilds.some((count) => count > 0));
  });

  test("a Redis Cluster loses the primary that weir was pointed at", async (t) => {
    const servers = await startRedisCluster(t, 1);
    for (const replica of servers.slice(3)) await replica.untilReplicating();
    const cluster = await startNodes(t, { env: { REDIS_URL: servers[0].url } });
    await survive(cluster, async () => {
      await servers[0].stop();
      const isPromoted = (replica) => replica.ask("ROLE").startsWith("master");
      await until(() => servers.slice(3).some(isPromoted), "a replica is promoted");
    });
  });

  test("a Redis Cluster moves the counters to another primary", async (t) => {
    const servers = await startRedisCluster(t);
    const cluster = await startNodes(t, { env: { REDIS_URL: servers[0].url } });
    await survive(cluster, async (traffic) => {
      for (const from of servers.slice(1)) {
        for (const key of from.ask("KEYS", "*").split("\n")) {
          moveSlot(key, from, servers[0]);
          await traffic.untilMoreAreServed(10);
        }
      }
    });
    assert.equal(servers[0].ask("DBSIZE"), "6");
  });

  test("nodes' clocks five minutes apart", async (t) => {
    const envs = [-5, 0, 5].map((off) => new FakeClock(Date.now() + off * MINUTE).environment());
    const traffic = await survive(await onOwnRedis(t, { envs }), (calls) =>
      calls.untilMoreAreServed(),
    );
    assert.equal(traffic.served.length, traffic.calls.length);
  });

  test("replies dropped after Redis has run the batch", async (t) => {
    const relay = await startRedisRelay(t, await Redis.start(t));
    const cluster = await startNodes(t, { env: { REDIS_URL: relay.url } });
    const traffic = await survive(cluster, async () => {
      relay.dropEvery = 23;
      await until(() => relay.dropped >= 30);
      relay.dropEvery = 0;
    });
    assert.equal(traffic.served.length, traffic.calls.length);
    for (const node of cluster.nodes) {
      assert.equal(await metric(node, "weir_redis_rebuilds_total"), 0);
    }
  });

  test("one node cut off from Redis", async (t) => {
    const redis = await Redis.start(t);
    const relay = await startRedisRelay(t, redis);
    const envs = [{ REDIS_URL: relay.url }];
    const cluster = await startNodes(t, { env: { REDIS_URL: redis.url }, envs });
    await survive(cluster, async (traffic) => {
      relay.dropEvery = 1;
      await untilRedisIs(cluster.nodes.slice(0, 1), "away");
      await traffic.untilMoreAreServed();
      relay.dropEvery = 0;
    });
  });

  test("what was spent or held before a loss is so after it, by one rebuild", async (t) => {
    const { redis, nodes, provider, makeKey } = await onOwnRedis(t);
    const quota = await makeKey({ limits: [{ ...QUOTA, limit: 3 * TOKENS_A_CALL }] });
    const rate = await makeKey({ limits: [{ unit: "requests", per: "3000s", limit: 3 }] });
    const slot = await makeKey({ max_parallel_requests: 1 });
    for (const key of [quota, rate]) await serial(3, (i) => nodes[i].chat(key, { max_tokens: 10 }));
    const running = nodes[0].beginChat(slot, { mock: { hold: true } });
    await until(() => provider.active === 1);

    redis.ask("FLUSHALL");
    await parallel(3, async (i) => {
      assertRateLimited(await nodes[i].chat(slot));
      assertRateLimited(await nodes[i].chat(rate));
      assertOutOfQuota(await nodes[i].chat(quota));
    });
    const rebuilds = await parallel(3, (i) => metric(nodes[i], "weir_redis_rebuilds_total"));
    assert.deepEqual(rebuilds.sort(), [0, 0, 1]);
    provider.release();
    assertServed(await running.done);
    assertServed(await nodes[1].chat(slot));
  });

  test("without Redis, rates fall back to shares and hard quotas are refused", async (t) => {
    const { redis, nodes, makeKey } = await onOwnRedis(t);
    const rate = await makeKey({ limits: [{ unit: "requests", per: "3000s", limit: 30 }] });
    const quota = await makeKey({ limits: [QUOTA] });
    const soft = await makeKey({ limits: [{ ...QUOTA, mode: "soft" }] });
    await redis.stop();
    await untilRedisIs(nodes, "away");

    for (const node of nodes) assert.equal(served(await parallel(20, () => node.chat(rate))), 10);
    const refused = await nodes[0].chat(quota);
    assert.match(assertError(refused, 503), /shared counters/);
    assert.ok(refused.headers["retry-after"]);
    assertServed(await nodes[0].chat(soft));
    await until(async () => (await nodes[1].limit(soft)).used === TOKENS_A_CALL);
    assertError(await nodes[0].chat(soft, {}, { "idempotency-key": "new" }), 503);

    assert.equal(ok(await nodes[0].get("/health/readiness")).status, "degraded");
    assert.match((await nodes[0].get("/metrics")).text, /^weir_store_up{.*"redis".*} 0$/m);
    const alerted = async (type) => (await nodes[0].get("/alerts")).text.includes(type);
    await until(() => alerted("redis_away"));

    await redis.start();
    await untilRedisIs(nodes, "connected");
    await until(() => alerted("redis_back"));
    assertRateLimited(await nodes[0].chat(rate));
    assertServed(await nodes[0].chat(quota));
  });

  test("redis_outage: admit checks hard quotas against the ledger", async (t) => {
    const config = { general_settings: { redis_outage: "admit" } };
    const { redis, nodes, makeKey } = await onOwnRedis(t, { count: 2, config });
    const key = await makeKey({ limits: [{ ...QUOTA, limit: 5 * TOKENS_A_CALL }] });
    const call = (node) => node.chat(key, { max_tokens: 10 });
    assertServed(await call(nodes[1]));
    await redis.stop();
    await untilRedisIs(nodes, "away");
    assert.equal(served(await serial(8, () => call(nodes[0]))), 4);
    assertOutOfQuota(await call(nodes[1]));
  });
});
