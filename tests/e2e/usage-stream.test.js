import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { BULKY_LIMITS } from "./support/bulky-limits.ts";
import {
  assertHas,
  assertServed,
  costing,
  DAY,
  meterFor,
  NOON,
  ok,
  parallel,
  requestHead,
  setup,
  until,
} from "./support/index.ts";
import { startNodes } from "./support/nodes.ts";
import { sharedRedisUrl } from "./support/redis.ts";

const limits = [{ unit: "tokens", per: "day", limit: 10_000 }];

async function watch(weir, key, query = "") {
  const feed = weir.begin("GET", `/v1/usage/stream${query}`, { key });
  await feed.untilEvents(1);
  return feed;
}

const untilShows = (feed, check) => until(() => check(feed.events.at(-1).limits[0]), `${check}`);

test("a feed starts with /v1/usage and follows charges, edits and the reset", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits });
  const feed = await watch(weir, key);
  assert.equal(feed.headers["content-type"], "text/event-stream");
  assert.deepEqual(feed.events[0].limits, (await weir.usage(key)).limits);

  assertServed(await weir.chat(key, costing(8500)));
  await untilShows(feed, (row) => row.used === 8500 && row.state === "warning");
  ok(await weir.post("/key/update", { key, limits: [{ ...limits[0], limit: 20_000 }] }));
  await untilShows(feed, (row) => row.remaining === 11_500 && row.state === "ok");
  clock.advance(DAY);
  await untilShows(feed, (row) => row.used === 0 && row.resets_at === "2027-01-15T00:00:00Z");
});

test("a stream's hold shows while it runs", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits });
  const feed = await watch(weir, key);
  const call = weir.beginChat(key, { stream: true, max_tokens: 500, mock: { hold: 2 } });
  await call.untilEvents(2);
  await untilShows(feed, (row) => row.held >= 510 && row.used === 0);
  provider.release();
  await untilShows(feed, (row) => row.held === 0 && row.used === 20);
});

test("a feed hears of a teammate's charge, and nothing of a stranger's", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const { team_id } = ok(await weir.post("/team/new", { limits }));
  const [mine, mate] = await parallel(2, () => weir.makeKey({ team_id }));
  const feed = await watch(weir, mine);
  ok(await meterFor(weir, await weir.makeKey({ limits })).settle("stranger"));
  ok(await meterFor(weir, mate).settle("mate"));
  await untilShows(feed, (row) => row.used === 1000);
  assert.deepEqual(
    feed.events.map((event) => event.charged),
    [false, false],
  );
});

test("a feed hears of another node's hold and charge", async (t) => {
  const env = { REDIS_URL: await sharedRedisUrl() };
  const { nodes, provider, makeKey } = await startNodes(t, { count: 2, env });
  const key = await makeKey({ limits: [{ ...limits[0], per: "total" }] });
  const feed = await watch(nodes[0], key);
  await nodes[1]
    .beginChat(key, { stream: true, max_tokens: 500, mock: { hold: 2 } })
    .untilEvents(2);
  await untilShows(feed, (row) => row.held >= 510);
  provider.release();
  await untilShows(feed, (row) => row.held === 0 && row.used === 20);
  await until(() => feed.events.some((event) => event.charged), "the charge is announced");
});

test("a key with no limits still hears that it was charged", async (t) => {
  const { weir } = await setup(t);
  const key = await weir.makeKey();
  const feed = await watch(weir, key);
  await until(async () => (await weir.chat(key)) && feed.events.length > 1, "a charge is pushed");
  assertHas(feed.events[1], { limits: [], charged: true });
});

test("a feed ends with the reason when its key is blocked", async (t) => {
  const { weir } = await setup(t);
  const key = await weir.makeKey({ limits });
  const feed = await watch(weir, key);
  ok(await weir.post("/key/block", { key }));
  await feed.done;
  assert.ok(feed.complete);
  assert.match(feed.text, /event: error\ndata: .*This key is blocked.*\n\n$/);
  assert.equal((await weir.get("/v1/usage/stream", key)).status, 401);
});

test("only an operator may watch another key", async (t) => {
  const { weir } = await setup(t);
  const [key, other] = await parallel(2, () => weir.makeKey({ limits }));
  const query = `?key=${createHash("sha256").update(key).digest("hex")}`;
  assert.equal((await weir.get(`/v1/usage/stream${query}`, other)).status, 403);
  const feed = await watch(weir, weir.masterKey, query);
  ok(await meterFor(weir, key).settle("one"));
  await untilShows(feed, (row) => row.used === 1000);
});

test("a key's feeds are bounded, are no load and do not hold up a shutdown", async (t) => {
  const config = { overload: { max_in_flight: 4 }, server: { drain_timeout: 600 } };
  const { weir } = await setup(t, { config });
  const key = await weir.makeKey({ limits });
  const feeds = await parallel(100, () => watch(weir, key));
  const refused = await weir.get("/v1/usage/stream", key);
  assert.equal(refused.status, 429);
  assert.match(refused.body.error.message, /100 usage feeds/);
  assertServed(await weir.chat(key));

  feeds[0].hangUp();
  await until(() => watch(weir, key).catch(() => false), "the seat is free");
  assert.equal(await weir.stop(), 0);
});

test("a viewer that reads nothing delays no other, no charge and no shutdown", async (t) => {
  const { weir } = await setup(t, { now: NOON, config: { server: { drain_timeout: 600 } } });
  const key = await weir.makeKey({ limits: [...limits, ...BULKY_LIMITS] });
  const stalled = await weir.connect();
  stalled.socket.pause();
  stalled.write(requestHead("GET /v1/usage/stream", `Authorization: Bearer ${key}`));

  // About 12 MB of events, which is more than the sockets' buffers hold.
  const feed = await watch(weir, key);
  for (let charge = 1; charge <= 60; charge++) {
    feed.text = "";
    ok(await meterFor(weir, key).settle(`r${charge}`));
    await until(() => feed.text.includes(`"used":${charge * 1000},`), "the charge is pushed");
  }
  assert.equal(await weir.stop(), 0);
  stalled.socket.resume();
  await stalled.untilClosed();
  assert.ok(!stalled.text.includes('"used":60000,'), "the viewer had stalled");
});

test("the forecast says when the present pace would spend a quota", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits });
  const forecast = async () => ok(await weir.get("/v1/usage?forecast=true", key)).limits[0];
  assertServed(await weir.chat(key, costing(100)));
  assert.equal((await forecast()).exhausts_at, null);
  // 2,500 in the last hour leaves three hours' worth.
  assertServed(await weir.chat(key, costing(2400)));
  assert.equal((await forecast()).exhausts_at, "2027-01-13T15:00:00Z");
});
