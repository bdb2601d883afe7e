import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertOutOfQuota,
  assertRateLimited,
  assertServed,
  deployment,
  FakeClock,
  MINUTE,
  MODEL,
  ok,
  PRICES,
  parallel,
  serial,
  until,
} from "./support/index.ts";
import { metric, startNodes } from "./support/nodes.ts";
import { sharedRedisUrl, startRedisCluster } from "./support/redis.ts";

const served = (replies) => replies.filter((reply) => reply.status === 200).length;
const onOneRedis = async (t, options) =>
  startNodes(t, { env: { REDIS_URL: await sharedRedisUrl() }, ...options });
const slowly = (unit, limit, algorithm) => ({ unit, per: "3000s", limit, algorithm });

async function admitsWhatOneWould(t, { nodes, provider, makeKey }) {
  const burst = (key, count, fields) =>
    parallel(count, (i) => nodes[i % 3].chat(key, { max_tokens: 10, ...fields }));

  for (const algorithm of ["token_bucket", "sliding_window"]) {
    await t.test(`a rate by ${algorithm}`, async () => {
      const key = await makeKey({ limits: [slowly("requests", 20, algorithm)] });
      assert.equal(served(await burst(key, 90)), 20);
    });
  }

  await t.test("a quota that two keys share through their user", async () => {
    const limits = [{ unit: "tokens", per: "total", limit: 600 }];
    const { user_id } = ok(await nodes[0].post("/user/new", { limits }));
    const keys = await serial(2, () => makeKey({ user_id, limits: [slowly("requests", 99)] }));
    const replies = (await parallel(2, (i) => burst(keys[i], 45))).flat();
    assert.equal(served(replies), 30);
    for (const reply of replies) if (reply.status !== 200) assertOutOfQuota(reply);
    const spent = await parallel(2, (i) => nodes[1].limit(keys[i], { unit: "requests" }));
    assert.equal(spent[0].used + spent[1].used, 30);
    const { used, held } = await nodes[2].limit(keys[0], { unit: "tokens" });
    assert.deepEqual({ used, held }, { used: 600, held: 0 });
  });

  await t.test("concurrent calls", async () => {
    const key = await makeKey({ max_parallel_requests: 4 });
    const calls = Array.from({ length: 12 }, (_, i) =>
      nodes[i % 3].beginChat(key, { mock: { hold: true } }),
    );
    await until(() => calls.filter((call) => call.ended).length === 8 && provider.active === 4);
    provider.release();
    assert.equal(served(await Promise.all(calls.map((call) => call.done))), 4);
  });

  await t.test("a grant, which is spent once", async () => {
    const key = await makeKey({ limits: [{ unit: "tokens", per: "total", limit: 100 }] });
    ok(
      await nodes[0].post("/grants", {
        id: "g",
        key,
        unit: "tokens",
        amount: 200,
        expires_at: "2100-01-01",
      }),
    );
    for (const node of nodes) await until(async () => (await node.limit(key)).granted === 200);
    assert.equal(served(await burst(key, 45)), 15);
  });

  await t.test("an Idempotency-Key, which runs and is charged once", async () => {
    const key = await makeKey({});
    const before = provider.calls;
    const replies = await parallel(9, (i) =>
      nodes[i % 3].chat(key, { mock: { delayMs: 100 } }, { "idempotency-key": "order-1" }),
    );
    assert.equal(served(replies), 9);
    assert.equal(new Set(replies.map((reply) => reply.text)).size, 1);
    assert.equal(provider.calls - before, 1);
    assert.equal((await nodes[1].spendLogs(key)).length, 1);
  });
}

test("three nodes admit what one would", async (t) => {
  await admitsWhatOneWould(t, await onOneRedis(t));
});

test("so they do on a Redis Cluster, with keys on every primary", async (t) => {
  const servers = await startRedisCluster(t);
  const rights = "+@connection +@scripting +@hash +time +info +cluster|slots +cluster|keyslot";
  for (const server of servers) {
    server.ask("ACL", "SETUSER", "gateway", "on", ">pw", "~weir:*", ...rights.split(" "));
  }
  const REDIS_URL = `redis://gateway:pw@127.0.0.1:${servers[1].port}`;
  await admitsWhatOneWould(t, await startNodes(t, { env: { REDIS_URL } }));
  assert.deepEqual(
    servers.map((server) => server.ask("DBSIZE")),
    ["2", "2", "2"],
  );
});

test("a call waits in line for a hold on another node", async (t) => {
  const { nodes, provider, makeKey } = await onOneRedis(t, { count: 2 });
  const key = await makeKey({ limits: [{ unit: "tokens", per: "total", limit: 150 }] });
  const first = nodes[0].beginChat(key, { max_tokens: 100, mock: { hold: true } });
  await until(() => provider.active === 1);
  const asked = await metric(nodes[1], "weir_redis_script_calls_total");
  const second = nodes[1].beginChat(key, { max_tokens: 100 });
  await until(async () => (await metric(nodes[1], "weir_redis_script_calls_total")) > asked + 10);
  assert.equal(provider.calls, 1);
  provider.release();
  assertServed(await first.done);
  assertServed(await second.done);
});

test("a deployment's limits hold for all nodes together", async (t) => {
  const { nodes, provider, makeKey } = await onOneRedis(t, {
    config: (mock) => ({
      model_list: [
        deployment(mock, "slots", { max_parallel_requests: 2 }),
        deployment(mock, "paced", { rpm: 5, model: "openai/first", order: 1 }),
        deployment(mock, "paced", { model: "openai/second", order: 2 }),
        deployment(mock, MODEL, { ...PRICES, max_budget: 0.0003 }),
      ],
    }),
  });
  const key = await makeKey({});
  const call = (model, i, mock) => nodes[i % 3].chat(key, { model, max_tokens: 10, mock });

  let most = 0;
  const watch = setInterval(() => (most = Math.max(most, provider.active)), 1);
  const queued = await parallel(24, (i) => call("slots", i, { delayMs: 20 }));
  clearInterval(watch);
  assert.deepEqual([served(queued), most], [24, 2]);

  assert.equal(served(await parallel(30, (i) => call("paced", i))), 30);
  assert.equal(provider.requests.filter(({ body }) => body.model === "first").length, 5);

  assert.equal(served(await parallel(30, (i) => call(MODEL, i))), 10);
});

test("nodes whose clocks are five minutes apart keep Redis's time", async (t) => {
  const envs = [-5, 0, 5].map((minutes) =>
    new FakeClock(Date.now() + minutes * MINUTE).environment(),
  );
  const { nodes, makeKey } = await onOneRedis(t, { envs });
  const key = await makeKey({ limits: [{ unit: "requests", per: "1000s", limit: 10 }] });
  const began = Date.now();
  const replies = await serial(30, (i) => nodes[i % 3].chat(key));
  assert.equal(served(replies), 10);
  assertRateLimited(replies.at(-1));
  const rows = await nodes[0].spendLogs(key);
  assert.equal(rows.length, 10);
  for (const row of rows) assert.ok(Math.abs(Date.parse(row.startTime) - began) < MINUTE);
});

// The script writes 498 cells at a time, and deletes those that are empty, in an order of its own.
test("slots are freed by a batch that also writes a round number of cells", async (t) => {
  const { nodes, makeKey } = await onOneRedis(t, { count: 1 });
  const [node] = nodes;
  const many = (count, limit) =>
    Array.from({ length: count }, (_, i) => ({ ...limit, models: ["*", `m${i}`] }));
  const rates = many(249, { unit: "tokens", per: "10m", limit: 1_000_000 });
  const slots = many(256, { unit: "concurrent", limit: 1 });
  for (let round = 0; round < 10; round++) {
    const owners = { user_id: `user-${round}`, team_id: `team-${round}` };
    ok(await node.post("/team/new", { team_id: owners.team_id, limits: rates }));
    ok(await node.post("/user/new", { user_id: owners.user_id, limits: rates }));
    const key = await makeKey({ ...owners, limits: slots });

    assertServed(await node.chat(key));

    const { limits } = await node.usage(key);
    assert.equal(limits.filter((limit) => limit.held > 0).length, 0);
  }
});
