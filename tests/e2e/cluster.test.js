import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  assertError,
  assertHas,
  assertRateLimited,
  assertServed,
  BINARY,
  Call,
  chatBody,
  costing,
  meterFor,
  ok,
  parallel,
  serial,
  startReceiver,
  until,
} from "./support/index.ts";
import { startNodes } from "./support/nodes.ts";
import { callerOf, ScriptedProvider, usualModels } from "./support/protocols.ts";
import { sharedRedisUrl } from "./support/redis.ts";

const QUOTA = { unit: "tokens", per: "total", limit: 10_000 };
const startCluster = async (t, options) =>
  startNodes(t, { env: { REDIS_URL: await sharedRedisUrl() }, ...options });

async function leadersOf(nodes) {
  const leads = await parallel(nodes.length, async (i) => ok(await nodes[i].get("/load")).leader);
  return nodes.filter((_, i) => leads[i]);
}

test("three nodes act as one", async (t) => {
  const { nodes, makeKey } = await startCluster(t);
  const [first, second, third] = nodes;

  await t.test("a new key works on every node at once", async () => {
    assertServed(await second.chat(await first.makeKey()));
    ok(await third.get("/v1/usage", await second.makeKey()));
    ok(await meterFor(first, await third.makeKey()).reserve("r"));
    ok(await meterFor(second, await third.makeKey()).settle("r"));
    assertError(await first.chat("sk-unknown"), 401);
  });

  await t.test("a new limit, a block and a deletion reach nodes that are idle", async () => {
    const key = await makeKey({});
    const untilAll = (check) => parallel(3, (i) => until(() => check(nodes[i])));
    const answers = (status) => async (node) => (await node.chat(key)).status === status;
    ok(await first.post("/key/update", { key, rpm_limit: 0 }));
    await untilAll(async (node) => (await node.usage(key)).limits.length === 1);
    for (const node of nodes) assertError(await node.chat(key), 429);

    ok(await second.post("/key/update", { key, rpm_limit: null }));
    await untilAll(answers(200));
    ok(await third.post("/key/block", { key }));
    await untilAll(answers(401));
    ok(await first.post("/key/unblock", { key }));
    await untilAll(answers(200));
    ok(await second.post("/key/delete", { keys: [key] }));
    await untilAll(answers(401));
  });

  await t.test("the same callback to every node charges once", async () => {
    const key = await makeKey({ limits: [QUOTA] });
    const settle = async (i) => ok(await meterFor(nodes[i % 3], key).settle(`r-${i % 5}`));
    const receipts = await parallel(45, settle);
    assert.equal(receipts.filter((receipt) => !receipt.duplicate).length, 5);
    assert.equal((await first.spendLogs(key)).length, 5);
    for (const node of nodes) assertHas(await node.limit(key), { used: 5000, held: 0 });

    await parallel(3, async (i) => ok(await meterFor(nodes[i], key).release("r-0")));
    assertHas(await third.limit(key), { used: 4000 });
  });

  await t.test("any node repeats, settles or releases a reservation", async () => {
    const key = await makeKey({ limits: [QUOTA] });
    const [here, there, yonder] = nodes.map((node) => meterFor(node, key));
    const untilHeld = (held) => until(async () => (await third.limit(key)).held === held);
    await parallel(3, async (i) => ok(await meterFor(nodes[i], key).reserve("a")));
    ok(await here.reserve("b"));
    await untilHeld(2000);
    ok(await there.settle("b"));
    ok(await yonder.release("a"));
    await untilHeld(0);
    assertHas(await first.limit(key), { used: 1000 });
  });
});

test("one node leads and sends each alert once, and another does when it dies", async (t) => {
  const receiver = await startReceiver(t);
  const config = { alerts: { webhooks: [{ url: receiver.url }] } };
  const { nodes } = await startCluster(t, { config });
  const raiseAlerts = async (on, total) => {
    await serial(on.length, async (i) => {
      const key = await on[i].makeKey({ limits: [QUOTA] });
      assertServed(await on[i].chat(key, costing(8000)));
    });
    await until(() => receiver.received.length >= total);
    await sleep(1500); // Every node looks at the outbox each second.
    assert.equal(receiver.received.length, total);
  };
  await raiseAlerts(nodes, 3);
  const leaders = await leadersOf(nodes);
  assert.equal(leaders.length, 1);

  await leaders[0].stop("SIGKILL");
  const others = nodes.filter((node) => node !== leaders[0]);
  await raiseAlerts(others, 5);
  assert.equal((await leadersOf(others)).length, 1);
});

test("a background response is charged once, whichever nodes live", async (t) => {
  const provider = await ScriptedProvider.start(t);
  const config = { model_list: usualModels(provider) };
  const { nodes, makeKey } = await startCluster(t, { count: 2, config });
  const key = await makeKey({ limits: [QUOTA] });
  const begin = async () =>
    ok(
      await callerOf(nodes[0], key).call("responses", { background: true, max_output_tokens: 50 }),
    );

  const fetched = await begin();
  provider.finish(fetched.id);
  assertServed(await nodes[1].get(`/v1/responses/${fetched.id}`, key));
  await until(async () => (await nodes[1].limit(key)).held === 0);

  const orphan = await begin();
  await nodes[0].stop("SIGKILL");
  provider.finish(orphan.id);
  assert.equal((await nodes[1].untilLogged(key, 2)).length, 2);
});

test("./dev run --cluster's nodes share limits, and end together", async (t) => {
  const args = ["--import", "tsx", "tools/run_cluster.ts", BINARY, "--port", "0", "--workers", "1"];
  const run = spawn(process.execPath, args, { env: { PATH: process.env.PATH } });
  t.after(() => run.kill());
  let output = "";
  for (const stream of [run.stdout, run.stderr]) stream.on("data", (text) => (output += text));
  await until(() => output.includes("The cluster is up") || run.exitCode !== null);
  const urls = Array.from(output.matchAll(/listening on (\S+)/g), (match) => match[1]);
  assert.equal(urls.length, 3, output);

  const post = (url, key, body) => new Call("POST", url, { key, body }).done;
  const [, master] = /^Master key.*: (\S+)$/m.exec(output);
  const limits = [{ unit: "requests", per: "3000s", limit: 2 }];
  const { key } = ok(await post(`${urls[0]}/key/generate`, master, { limits }));
  const chat = (i) => post(`${urls[i]}/v1/chat/completions`, key, chatBody({ model: "demo" }));
  assertServed(await chat(0));
  assertServed(await chat(1));
  assertRateLimited(await chat(2));

  run.kill("SIGINT");
  assert.deepEqual(await once(run, "exit"), [0, null]);
  for (const i of urls.keys()) assert.equal((await chat(i)).status, 0);
});
