import assert from "node:assert/strict";
import { test } from "node:test";
import { DAILY, setupIncidents } from "./support/incidents.ts";
import {
  assertError,
  assertHas,
  assertOutOfQuota,
  DAY,
  HOUR,
  MODEL,
  ok,
  serial,
  until,
} from "./support/index.ts";

const REFUND = { strategy: "refund" };

test("an incident is declared once, listed and changed", async (t) => {
  const { weir, clock, declare } = await setupIncidents(t);
  const patch = (body) => weir.request("PATCH", "/incidents/a", { key: weir.masterKey, body });
  const first = await declare("a", undefined, { to: null });
  await declare("b", REFUND);

  assertHas(first, { status: "investigating", to: null, job: null, declared_by: "master_key" });
  assert.deepEqual(await declare("a", undefined, { to: null }), first);
  assertError(await weir.post("/incidents", { id: "a", title: "Other", from: first.from }), 409);
  assertError(await weir.post("/incidents/a/apply", {}), 400);
  assertError(await weir.post("/incidents/a/apply", { compensation: REFUND }), 409);
  ok(await patch({ to: clock.iso(HOUR) }));
  assert.match(assertError(await weir.post("/incidents/a/apply", {}), 409), /not ended/);
  assertHas(ok(await patch({ to: clock.iso(-HOUR) })), { status: "resolved" });
  assertError(await patch({ id: "c" }), 400);
  assertHas(ok(await weir.post("/incidents/a/apply", {})).job, { state: "done" });
  await weir.restart("SIGKILL");
  const { data } = ok(await weir.get("/incidents"));
  assert.deepEqual(
    data.map(({ id }) => id),
    ["b", "a"],
  );
  for (const id of ["c", "a%00"]) assertError(await weir.get(`/incidents/${id}/impact`), 404);
});

test("a bad declaration names its field, and only operators come in", async (t) => {
  const { weir, clock, declare } = await setupIncidents(t);
  const good = { title: "Trouble", from: clock.iso(-HOUR) };
  for (const [param, fields] of [
    ["title", { title: null }],
    ["id", { id: 'a"\r\nb' }],
    ["to", { to: clock.iso(-2 * HOUR) }],
    ["to", { to: clock.iso(100 * DAY) }],
    ["plans", { plans: "pro" }],
    ["notice", { notice: "x".repeat(4001) }],
    ["compensation.strategy", { compensation: { strategy: "gift" } }],
    ["compensation.percent", { compensation: { strategy: "combined" } }],
    ["compensation.percent", { compensation: { strategy: "proportional", percent: -5 } }],
    ["compensation.days", { compensation: { ...REFUND, days: 3 } }],
    ["compensation.ceiling.euro", { compensation: { ...REFUND, ceiling: { euro: 3 } } }],
  ]) {
    const reply = await weir.post("/incidents", { ...good, ...fields });
    assertError(reply, 400);
    assert.equal(reply.body.error.param, param);
  }
  await declare("inc", REFUND);
  const [caller, reader] = [await weir.makeKey(), await weir.makeKey({ role: "read_only" })];
  assertError(await weir.get("/incidents/inc/impact", caller), 403);
  assertError(await weir.post("/incidents/inc/apply", {}, reader), 403);
  ok(await weir.get("/incidents/inc/impact", reader));
});

test("/status has notices and updates, and nothing about customers", async (t) => {
  const { weir, clock, use, declare, compensate, makeUser } = await setupIncidents(t);
  const status = async () => ok(await weir.request("GET", "/status"));
  const update = async (fields) => ok(await weir.post("/incidents/inc/updates", fields));
  assert.deepEqual(await status(), { status: "operational", incidents: [] });
  await use(await makeUser("ada"), 1234);
  await declare("hidden", REFUND, { public: false, to: null });
  const { from, to } = await compensate("inc", REFUND, { notice: "<b>Sorry</b>", plans: ["pro"] });

  await update({ status: "monitoring", message: "Fixed" });

  const updates = [{ at: "2027-01-13T12:00:00Z", status: "monitoring", message: "Fixed" }];
  const words = { title: "Trouble", notice: "<b>Sorry</b>" };
  assert.deepEqual(await status(), {
    status: "degraded",
    incidents: [{ id: "inc", ...words, from, to, status: "monitoring", updates }],
  });
  await update({ status: "resolved", message: "Done" });
  assertHas(await status(), { status: "operational" });
  clock.advance(31 * DAY);
  await weir.restart();
  assertHas(await status(), { incidents: [] });
});

test("impact shows who was charged and refused, and changes nothing", async (t) => {
  const { weir, clock, use, declare, apply, impact, makeUser } = await setupIncidents(t);
  const ada = await makeUser("ada");
  const bob = await makeUser("bob", { plan: "free" });
  await serial(7, (day) => use(ada, 12_000, -(day + 1) * DAY - 2 * HOUR));
  await use(ada, 1000, -2 * HOUR);
  await use(ada, 2000);
  await use(bob, 10_000, -3 * HOUR);
  await serial(2, async () => assertOutOfQuota(await weir.chat(bob)));
  await use(await weir.makeKey(), 5);
  await declare("inc", REFUND);
  const usage = await weir.usage(ada);

  const { totals, by_plan, by_hour, owners } = await impact("inc");

  assertHas(totals, { owners: 3, requests: 3, refused: 2, tokens: 3005, given_nothing: 2 });
  assertHas(totals, { gives: { tokens: 3000 } });
  assert.deepEqual(
    by_plan.map((row) => [row.plan, row.owners, row.tokens, row.refused]),
    [
      [null, 1, 5, 0],
      ["free", 1, 0, 2],
      ["pro", 1, 3000, 0],
    ],
  );
  assertHas(by_hour[0], { hour: "2027-01-13T10:00:00Z", plan: "pro", tokens: 1000, usd: 0.001 });
  assertHas(owners[0], { scope: "user", id: "ada", times_baseline: 3, applied: false });
  assertHas(owners[0].baseline, { tokens: 1000 });
  assertHas(owners[1], { scope: "key", nothing: "no_quota", baseline: null });
  assertHas(owners[2], { id: "bob", refused: 2, nothing: "no_use" });
  const preview = await impact("inc", "strategy=proportional&percent=12.5&page=3&page_size=1");
  assertHas(preview.owners[0].receives[0], { kind: "grant", amount: 37_500 });
  assert.deepEqual(await weir.usage(ada), usage);

  await apply("inc");
  clock.advance(DAY);
  const after = await impact("inc");
  assert.deepEqual(after.totals, totals);
  assert.deepEqual(after.owners[0], { ...owners[0], applied: true });
});

test("impact names the plans and models that are unknown and match no one", async (t) => {
  const { weir, use, declare, impact, makeUser } = await setupIncidents(t);
  ok(await weir.post("/plans", { name: "old", limits: [DAILY] }));
  await use(await makeUser("ada", { plan: "old" }), 1000, -HOUR, { model: "only-metered" });
  ok(await weir.post("/user/update", { user_id: "ada", plan: "pro" }));
  ok(await weir.request("DELETE", "/plans/old", { key: weir.masterKey }));
  await declare("all", REFUND);
  await declare("some", REFUND, {
    models: [MODEL, "only-*", "gtp-*"],
    plans: ["free", "old", "por"],
  });

  const { unknown, totals } = await impact("some");

  assert.deepEqual(unknown, { models: ["gtp-*"], plans: ["por"] });
  assertHas(totals, { owners: 1, tokens: 1000 });
  assert.deepEqual((await impact("all")).unknown, { models: [], plans: [] });
});

test("refusals are kept for 100 days", async (t) => {
  const { weir, clock, declare, impact } = await setupIncidents(t);
  const key = await weir.makeKey({ limits: [{ ...DAILY, limit: 0 }] });
  const refused = async (id) => (await impact(id)).totals.refused;
  for (const id of ["old", "recent"]) {
    assertOutOfQuota(await weir.chat(key));
    await declare(id, REFUND);
    assert.equal(await refused(id), 1);
    clock.advance(2 * DAY);
  }
  clock.advance(97 * DAY);

  await weir.restart();

  await until(async () => (await refused("old")) === 0);
  assert.equal(await refused("recent"), 1);
});

test("CSV keeps users' text as text", async (t) => {
  const { weir, use, declare, makeUser } = await setupIncidents(t);
  const cells = {
    "=SUM(A1)": `"'=SUM(A1)"`,
    'a,"b"\nc': `"a,""b""\nc"`,
    "007": "'007",
    "-1": `"'-1"`,
    Zoë: "Zoë",
  };
  for (const name of Object.keys(cells)) await use(await makeUser(name, { limits: [DAILY] }), 10);
  await declare("inc", REFUND);

  const reply = await weir.get("/incidents/inc/impact?format=csv");

  assert.match(reply.headers["content-type"], /^text\/csv/);
  assert.match(reply.text, /^\uFEFFscope,id,plan,requests,failed,refused,tokens,usd,/);
  for (const cell of Object.values(cells)) {
    assert.ok(reply.text.includes(`\r\nuser,${cell},,1,0,0,10,0.00001,`), reply.text);
  }
  const hours = await weir.get("/incidents/inc/impact?format=csv&by=hour");
  assert.equal(hours.text.split("\r\n")[1], "2027-01-13T11:00:00Z,,5,5,0,0,50,0.00005");
});
