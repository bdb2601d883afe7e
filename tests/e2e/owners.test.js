import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertOutOfQuota,
  assertRateLimited,
  assertServed,
  NOON,
  ok,
  setup,
} from "./support/index.ts";

const daily = (limit) => [{ unit: "requests", per: "day", limit }];

test("a call counts against its team, user, key and customer, or against none", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  ok(await weir.post("/team/new", { team_id: "t", limits: daily(9) }));
  ok(await weir.post("/customer/new", { user_id: "c", team_id: "t", limits: daily(1) }));
  const user = ok(await weir.post("/user/new", { user_id: "u", team_id: "t", limits: daily(2) }));
  const second = await weir.makeKey({ user_id: "u", team_id: "t", limits: daily(5) });

  assertServed(await weir.chat(second, { user: "c" }));
  assert.match(assertOutOfQuota(await weir.chat(second, { user: "c" })), /customer/);
  assertServed(await weir.chat(user.key));
  assert.match(assertOutOfQuota(await weir.chat(second)), /user/);
  assertOutOfQuota(await weir.chat(await weir.makeKey({ user_id: "u" })));
  const { limits } = await weir.usage(second);
  assert.deepEqual(Object.fromEntries(limits.map((row) => [row.scope, row.used])), {
    team: 2,
    user: 2,
    key: 1,
  });
});

test("users are created, read, updated and deleted as in LiteLLM", async (t) => {
  const { weir } = await setup(t, {
    now: NOON,
    config: { litellm_settings: { max_internal_user_budget: 4 } },
  });
  ok(await weir.post("/team/new", { team_id: "t" }));
  const made = ok(await weir.post("/user/new", { user_email: "a@example.com", teams: ["t"] }));
  assertHas(made, { user_email: "a@example.com", teams: ["t"], max_budget: 4 });
  assertServed(await weir.chat(made.key));
  const updated = ok(
    await weir.post("/user/update", { user_email: "a@example.com", rpm_limit: 3 }),
  );
  assert.equal(updated.user_id, made.user_id);

  const info = ok(await weir.get(`/user/info?user_id=${made.user_id}`));
  assertHas(info.user_info, { rpm_limit: 3, spend: 0.00003 });
  assert.deepEqual(
    info.keys.map((row) => row.token),
    [made.token],
  );
  assert.deepEqual(
    info.teams.map((row) => row.team_id),
    ["t"],
  );

  assertHas(ok(await weir.post("/user/update", { user_id: "new", tpm_limit: 1 })).data, {
    tpm_limit: 1,
  });
  assertHas(ok(await weir.post("/user/new", { auto_create_key: false })), { key: null });
  ok(await weir.post("/user/delete", { user_ids: [made.user_id] }));
  assertError(await weir.chat(made.key), 401);
  assertError(await weir.get(`/user/info?user_id=${made.user_id}`), 404);
  assert.equal(ok(await weir.get("/user/list")).total, 2);
});

test("a user that a key named first can still be created, once", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ user_id: "u" });
  assertServed(await weir.chat(key));
  ok(await weir.post("/user/new", { user_id: "u", limits: daily(1) }));
  assertOutOfQuota(await weir.chat(key));
  assertError(await weir.post("/user/new", { user_id: "u" }), 400);
});

test("a team's members, blocking and deletion reach its keys", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const members_with_roles = [{ role: "admin", user_id: "u" }];
  const { team_id } = ok(await weir.post("/team/new", { team_alias: "a", members_with_roles }));
  const member = { role: "user", user_email: "b@example.com" };
  const added = ok(await weir.post("/team/member_add", { team_id, member }));
  assert.deepEqual(
    added.members_with_roles.map((row) => row.role),
    ["admin", "user"],
  );
  const [members, teams] = [
    await weir.makeKey({ team_id, user_id: "u" }),
    await weir.makeKey({ team_id }),
  ];
  assert.equal(ok(await weir.get("/team/list?user_id=u")).length, 1);
  assert.equal(ok(await weir.get(`/team/info?team_id=${team_id}`)).keys.length, 2);

  ok(await weir.post("/team/member_delete", { team_id, user_id: "u" }));
  assertError(await weir.chat(members), 401);
  assert.deepEqual(ok(await weir.get("/team/list?user_id=u")), []);
  ok(await weir.post("/team/update", { team_id, blocked: true }));
  assertError(await weir.chat(teams), 401);
  ok(await weir.post("/team/unblock", { team_id }));
  assertServed(await weir.chat(teams));

  ok(await weir.post("/team/delete", { team_ids: [team_id] }));
  assertHas(ok(await weir.post("/team/new", { team_id, limits: daily(1) })), {
    spend: 0.00003,
    team_alias: null,
  });
  assertError(await weir.chat(teams), 401);
  assertOutOfQuota(await weir.chat(await weir.makeKey({ team_id })));
  assertError(await weir.post("/team/new", { team_member_budget: 5 }), 400);
});

test("one team cannot spend or read another's customer", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  for (const team_id of ["a", "b"]) ok(await weir.post("/team/new", { team_id }));
  ok(await weir.post("/customer/new", { user_id: "c", team_id: "a", limits: daily(1) }));
  const [ours, theirs] = [
    await weir.makeKey({ team_id: "a" }),
    await weir.makeKey({ team_id: "b" }),
  ];
  for (let i = 0; i < 2; i++) assertServed(await weir.chat(theirs, { user: "c" }));
  assert.deepEqual(ok(await weir.get("/v1/usage?customer=c", theirs)).limits, []);
  assertServed(await weir.chat(ours, {}, { "x-litellm-customer-id": "c" }));
  assertOutOfQuota(await weir.chat(ours, { user: "c" }));
  assertHas(ok(await weir.get("/customer/info?end_user_id=c")), {
    spend: 0.00003,
    owner: { scope: "team", id: "a" },
  });
});

test("a default plan registers each owner's customers apart", async (t) => {
  const config = { plans: { trial: { limits: daily(1) } }, default_plans: { customer: "trial" } };
  const { weir } = await setup(t, { now: NOON, config });
  const [first, second] = [
    await weir.makeKey({ user_id: "a" }),
    await weir.makeKey({ user_id: "b" }),
  ];
  const replies = await Promise.all([1, 2, 3].map(() => weir.chat(first, { user: "c" })));
  assert.deepEqual(replies.map((reply) => reply.status).sort(), [200, 429, 429]);
  assertServed(await weir.chat(second, { user: "c" }));
  await weir.restart("SIGKILL");
  assertOutOfQuota(await weir.chat(first, { user: "c" }));

  assert.match(assertError(await weir.get("/customer/info?end_user_id=c"), 400), /several owners/);
  ok(await weir.post("/customer/update", { user_id: "c", owner_user_id: "a", limits: daily(2) }));
  assertServed(await weir.chat(first, { user: "c" }));
  assertOutOfQuota(await weir.chat(second, { user: "c" }));
});

test("customers and budgets work as in LiteLLM, under both names", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey();
  ok(await weir.post("/budget/new", { budget_id: "b", rpm_limit: 1 }));
  for (const user_id of ["c", "d"]) {
    const made = ok(await weir.post("/end_user/new", { user_id, budget_id: "b" }));
    assertHas(made.litellm_budget_table, { budget_id: "b", rpm_limit: 1 });
    assertServed(await weir.chat(key, { user: user_id }));
    assertRateLimited(await weir.chat(key, { user: user_id }));
  }
  ok(await weir.post("/budget/update", { budget_id: "b", rpm_limit: null, max_budget: 5 }));
  assertServed(await weir.chat(key, { user: "c" }));
  assertHas(ok(await weir.post("/budget/info", { budgets: ["b"] }))[0], { max_budget: 5 });

  ok(await weir.post("/customer/block", { user_ids: ["c", "unseen"] }));
  for (const user of ["c", "unseen"]) assertError(await weir.chat(key, { user }), 403);
  ok(await weir.post("/customer/unblock", { user_ids: ["c"] }));
  assertServed(await weir.chat(key, { user: "c" }));

  assertError(await weir.post("/budget/delete", { id: "b" }), 409);
  assertHas(ok(await weir.post("/customer/delete", { user_ids: ["c", "d"] })), {
    deleted_customers: 2,
  });
  ok(await weir.post("/budget/delete", { id: "b" }));
  assert.deepEqual(ok(await weir.get("/budget/list")), []);
  assert.deepEqual(
    ok(await weir.get("/customer/list")).map((row) => row.user_id),
    ["unseen"],
  );
});

async function setupTeams(t, config) {
  const { weir } = await setup(t, { now: NOON, config });
  for (const team_id of ["a", "b"]) ok(await weir.post("/team/new", { team_id }));
  return { weir, a: await weir.makeKey({ team_id: "a" }), b: await weir.makeKey({ team_id: "b" }) };
}

test("a customer with no owner passes to the first team that calls for it", async (t) => {
  const { weir, a, b } = await setupTeams(t);
  const customer = { user_id: "c", limits: daily(2) };
  ok(await weir.post("/customer/new", customer));
  assertServed(await weir.chat(await weir.makeKey(), { user: "c" }));
  assert.deepEqual(ok(await weir.get("/v1/usage?customer=c", b)).limits, []);
  assertServed(await weir.chat(a, { user: "c" }));
  await weir.restart("SIGKILL");
  assertOutOfQuota(await weir.chat(a, { user: "c" }));
  assert.match(assertError(await weir.chat(b, { user: "c" }), 403), /another team/);
  assertError(await weir.get("/v1/usage?customer=c", b), 403);
  assertHas(ok(await weir.get("/customer/info?end_user_id=c")), {
    owner: { scope: "team", id: "a" },
  });

  ok(await weir.post("/customer/update", { user_id: "c", team_id: "b" }));
  assertError(await weir.chat(a, { user: "c" }), 403);
  ok(await weir.post("/customer/delete", { user_ids: ["c"] }));
  ok(await weir.post("/customer/new", customer));
  assertOutOfQuota(await weir.chat(b, { user: "c" }));
});

test("reading usage registers no customer", async (t) => {
  const { weir, a } = await setupTeams(t, { litellm_settings: { max_end_user_budget: 1 } });
  ok(await weir.get("/v1/usage?customer=c", a));
  assert.deepEqual(ok(await weir.get("/customer/list")), []);
});

test("a block with no owner covers every customer of the name, present and future", async (t) => {
  const { weir, a, b } = await setupTeams(t);
  for (const team_id of ["a", "b"]) ok(await weir.post("/customer/new", { user_id: "c", team_id }));
  const user_ids = ["c", "unseen"];
  ok(await weir.post("/customer/block", { user_ids }));
  await weir.restart("SIGKILL");
  const statuses = async (keys) => {
    const replies = keys.flatMap((key) => user_ids.map((user) => weir.chat(key, { user })));
    return [...new Set((await Promise.all(replies)).map((reply) => reply.status))];
  };
  const keys = [a, b, await weir.makeKey({ user_id: "later" }), await weir.makeKey()];
  assert.deepEqual(await statuses(keys), [403]);
  ok(await weir.post("/customer/unblock", { user_ids }));
  assert.deepEqual(await statuses([...keys, await weir.makeKey({ user_id: "last" })]), [200]);
});

test("a row can be sent back as an update, but its spend cannot be changed", async (t) => {
  const { weir, a } = await setupTeams(t);
  ok(await weir.post("/customer/new", { user_id: "c", max_budget: 0.15 }));
  ok(await weir.post("/key/update", { key: a, user_id: "u", duration: "1d", spend: 0 }));
  assertServed(await weir.chat(a, { user: "c" }));
  for (const [kind, row] of [
    ["key", ok(await weir.get("/key/info", a)).info],
    ["user", ok(await weir.get("/user/info?user_id=u")).user_info],
    ["team", ok(await weir.get("/team/info?team_id=a")).team_info],
    ["customer", ok(await weir.get("/customer/info?end_user_id=c"))],
  ]) {
    const update = (more) => weir.post(`/${kind}/update`, { ...row, ...more });
    assert.match(assertError(await update({ spend: 0 }), 400), /^spend.*\/grants/);
    assert.match(assertError(await update({ created_by: "me" }), 400), /^created_by/);
    const updated = ok(await update({ rpm_limit: 3 }));
    assertHas(updated.data ?? updated, { rpm_limit: 3, spend: 0.00003 });
  }
});
