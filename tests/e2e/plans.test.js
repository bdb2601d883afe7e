import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertOutOfQuota,
  assertSameTime,
  assertServed,
  DAY,
  NOON,
  ok,
  setup,
} from "./support/index.ts";

const requests = (limit, per) => [{ unit: "requests", per, limit }];
const plans = {
  free: { limits: requests(1, "month") },
  pro: { limits: requests(3, "month"), after_expiry: "free" },
};

test("plans are edited through the API, except the config's and those in use", async (t) => {
  const { weir } = await setup(t, { now: NOON, config: { plans } });
  const send = (method, name, body) =>
    weir.request(method, `/plans/${encodeURIComponent(name)}`, { key: weir.masterKey, body });
  const name = "team plan/1";
  ok(await weir.post("/plans", { name, limits: requests(1, "day"), priority: "low" }));
  assertError(await weir.post("/plans", { name }), 409);
  const key = await weir.makeKey({ plan: name });
  assertServed(await weir.chat(key));
  assertOutOfQuota(await weir.chat(key));

  assertHas(ok(await send("PATCH", name, { limits: requests(2, "day") })), { priority: "low" });
  assertHas(await weir.limit(key), { limit: 2, used: 1 });
  assertHas(ok(await send("PUT", name, { limits: requests(3, "day") })), { priority: null });
  assertError(await send("PATCH", name, { after_expiry: "unknown" }), 400);
  await weir.restart("SIGKILL");
  assertHas(await weir.limit(key), { limit: 3, used: 1 });
  const listed = ok(await weir.get("/plans")).data.map((plan) => `${plan.source} ${plan.name}`);
  assert.deepEqual(listed, ["config free", "config pro", `api ${name}`]);

  for (const method of ["PUT", "PATCH", "DELETE"]) assertError(await send(method, "pro", {}), 409);
  assertError(await send("DELETE", name), 409);
  ok(await weir.post("/key/update", { key, plan: null }));
  ok(await send("DELETE", name));
  assertError(await send("GET", name), 404);
});

test("a subscription from the 31st resets on it, and a renewal applies once", async (t) => {
  const { weir, clock } = await setup(t, { now: "2027-01-31T12:00Z", config: { plans } });
  const subscription = {
    plan: "pro",
    timezone: "Asia/Tokyo",
    plan_starts_at: "2027-01-31",
    plan_expires_at: "2027-02-28",
  };
  const { key } = ok(await weir.post("/user/new", { user_id: "u", ...subscription }));
  assertServed(await weir.chat(key));
  assertSameTime((await weir.limit(key)).resets_at, "2027-02-28T00:00+09:00");

  const renewal = { id: "invoice-1", user_id: "u", extend_by: "1mo" };
  for (const reply of await Promise.all([1, 2, 3].map(() => weir.post("/subscriptions", renewal))))
    ok(reply);
  assertSameTime((await weir.usage(key)).expires_at, "2027-03-31T00:00+09:00");
  assertHas(await weir.limit(key), { used: 1 });
  assertError(await weir.post("/subscriptions", { ...renewal, extend_by: "2mo" }), 409);

  clock.set("2027-03-30T23:59:59+09:00");
  assertHas(await weir.usage(key), { plan: "pro" });
  clock.set("2027-03-31T00:00+09:00");
  assertHas(await weir.usage(key), { plan: "free", expires_at: null });
  assertHas(ok(await weir.get("/user/info?user_id=u")).user_info, {
    plan: "pro",
    effective_plan: "free",
  });
});

test("with no plan to follow, calls are refused until a renewal", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON, config: { plans } });
  const key = await weir.makeKey({ plan: "free", plan_expires_at: clock.iso(DAY) });
  clock.advance(DAY);
  assert.match(assertError(await weir.chat(key), 403), /subscription .* ended/);
  ok(await weir.post("/subscriptions", { id: "r", key, extend_by: "30d" }));
  assertServed(await weir.chat(key));
});

test("a scheduled change survives a restart and keeps the cycle's use", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON, config: { plans } });
  const key = await weir.makeKey({ plan: "free" });
  assertServed(await weir.chat(key));
  const change = (id, plan, days) =>
    weir.post("/subscriptions", { id, key, plan, at: clock.iso(days * DAY) });
  ok(await change("up", "pro", 1));
  assert.deepEqual(
    ok(await change("down", "free", 2)).plan_changes.map((row) => row.id),
    ["up", "down"],
  );
  ok(await weir.request("DELETE", "/subscriptions/down", { key: weir.masterKey }));
  assert.match(assertError(await change("bad", "unknown", 1), 400), /^plan/);
  assertOutOfQuota(await weir.chat(key));

  await weir.restart("SIGKILL");
  clock.advance(3 * DAY);
  assertServed(await weir.chat(key));
  assertHas(await weir.limit(key), { limit: 3, used: 2 });
  assertHas(ok(await weir.get("/key/info", key)).info, { plan: "pro", plan_changes: [] });
});

test("a grant is given once, spent once and listed with what is left", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits: requests(1, "day") });
  const other = await weir.makeKey({ limits: requests(1, "day") });
  const grant = { id: "g", key, unit: "requests", amount: 2, duration: "7d" };
  assertServed(await weir.chat(key));
  for (const reply of await Promise.all([1, 2, 3].map(() => weir.post("/grants", grant))))
    ok(reply);
  assertError(await weir.post("/grants", { ...grant, amount: 3 }), 409);
  assertError(await weir.post("/grants", { ...grant, key: other }), 409);
  assert.match(
    assertError(await weir.post("/grants", { ...grant, id: "h", unit: "usd" }), 400),
    /^unit/,
  );

  assertServed(await weir.chat(key));
  assert.deepEqual((await weir.spendLogs(key))[0].grants, [{ id: "g", amount: 1 }]);
  await weir.restart("SIGKILL");
  const listed = ok(await weir.get(`/grants?key=${key}`));
  assert.equal(listed.total, 1);
  assertHas(listed.data[0], { id: "g", amount: 2, used: 1, remaining: 1 });
  assert.equal(ok(await weir.get(`/grants?key=${other}`)).total, 0);

  clock.advance(7 * DAY);
  assertServed(await weir.chat(key));
  assertOutOfQuota(await weir.chat(key));
  assertHas(ok(await weir.get("/grants/g")), { used: 1, remaining: 0, expired: true });
  assert.equal(ok(await weir.get("/grants?active=true")).total, 0);
});

test("a plan can be put back as it was read", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  ok(await weir.post("/plans", { name: "p", rpm_limit: 5, max_budget: 0.15 }));
  const body = { ...ok(await weir.get("/plans/p")), priority: "low" };
  assert.deepEqual(ok(await weir.request("PUT", "/plans/p", { key: weir.masterKey, body })), body);
});

test("a lapsed subscriber reads its own state, and does nothing else", async (t) => {
  const { weir } = await setup(t, { now: NOON, config: { plans } });
  const subscription = { plan: "free", plan_expires_at: "2027-01-10" };
  const user = ok(await weir.post("/user/new", { ...subscription, user_role: "proxy_admin" }));
  const key = await weir.makeKey({ user_id: user.user_id, plan: "pro" });
  assertSameTime(ok(await weir.get("/v1/usage", key)).expires_at, "2027-01-10T00:00Z");
  for (const path of ["/v1/usage/history", "/key/info"]) ok(await weir.get(path, key));
  for (const path of ["/key/list", `/key/info?key=${user.token}`]) {
    assertError(await weir.get(path, key), 403);
  }
  assertError(await weir.chat(key), 403);
});
