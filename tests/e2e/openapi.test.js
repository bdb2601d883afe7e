import assert from "node:assert/strict";
import { test } from "node:test";
import { Contract } from "./support/openapi.ts";
import { daily, PROTOCOLS, ROUTES, STREAMING, setupProtocols } from "./support/protocols.ts";

const TODAY = { from: "2027-01-13T00:00:00Z", to: "2027-01-13T12:00:01Z" };
const LIMITS = [
  daily("tokens"),
  { unit: "usd", per: "month", limit: 100 },
  { unit: "concurrent", limit: 9 },
];

async function visitModels({ call, key, provider }) {
  for (const root of ["/v1", ""]) {
    const post = (path, body) => call(`POST ${path.replace("/v1", root)}`, body, key);
    for (const name of PROTOCOLS) await post(ROUTES[name].path, ROUTES[name].body);
    for (const name of STREAMING)
      await post(ROUTES[name].path, { ...ROUTES[name].body, stream: true });
    await post("/v1/messages/count_tokens", ROUTES.messages.body);
    await post("/v1/responses/input_tokens", ROUTES.responses.body);
    const usage = { input_tokens: 7, output_tokens: 3, total_tokens: 10 };
    provider.next({
      body: { id: `resp_${root.length}`, object: "response.compaction", output: [], usage },
    });
    await post("/v1/responses/compact", { model: ROUTES.responses.body.model, input: "Hello" });
    const { id } = await post("/v1/responses", { ...ROUTES.responses.body, background: true });
    const stored = `${root}/responses/${id}`;
    for (const line of [
      `GET ${stored}`,
      `GET ${stored}/input_items`,
      `POST ${stored}/cancel`,
      `DELETE ${stored}`,
    ]) {
      await call(line, undefined, key);
    }
    for (const path of ["/models", "/models/gpt", "/model/info"]) await call(`GET ${root}${path}`);
  }
}

async function visitOwners({ call, get }) {
  await call("POST /budget/new", { budget_id: "b", max_budget: 5, budget_duration: "30d" });
  await call("POST /budget/update", { budget_id: "b", rpm_limit: 10 });
  await call("POST /budget/info", { budgets: ["b"] });
  await call("POST /team/new", {
    team_id: "t",
    members_with_roles: [{ user_id: "ada", role: "admin" }],
  });
  await call("POST /team/update", { team_id: "t", team_alias: "Team", limits: LIMITS });
  await call("POST /team/member_add", { team_id: "t", member: { user_id: "bob", role: "user" } });
  await call("POST /user/new", {
    user_id: "eve",
    teams: ["t"],
    key_alias: "first",
    duration: "1d",
  });
  await call("POST /user/update", { user_id: "eve", user_email: "eve@example.com" });
  const made = await call("POST /key/generate", {
    team_id: "t",
    budget_id: "b",
    role: "meter",
    metadata: { a: 1 },
  });
  const { token } = await call("POST /key/regenerate", { key: made.key });
  const { key } = await call(`POST /key/${token}/regenerate`, { grace_period: "1h" });
  await call("POST /key/update", { key, key_alias: "second", models: ["gpt"] });
  for (const action of ["block", "unblock"]) {
    await call(`POST /key/${action}`, { key });
    await call(`POST /team/${action}`, { team_id: "t" });
  }
  for (const kind of ["key", "user", "team"])
    await call("POST /accounts/search", { kind, limit: 2 });
  await get(
    `/key/info?key=${key}`,
    "/key/list",
    "/key/list?return_full_object=true&size=50",
    "/user/info?user_id=eve",
  );
  await get("/user/list", "/team/info?team_id=t", "/team/list", "/budget/list", "/audit");

  await call("POST /team/member_delete", { team_id: "t", user_id: "bob" });
  await call("POST /key/delete", { keys: [key] });
  await call("POST /user/delete", { user_ids: ["eve"] });
  await call("POST /team/delete", { team_ids: ["t"] });
  await call("POST /budget/delete", { id: "b" });
}

async function visitCustomers({ call, get }) {
  for (const root of ["/customer", "/end_user"]) {
    await call(`POST ${root}/new`, { user_id: root, owner_user_id: "ada", max_budget: 1 });
    await call(`POST ${root}/update`, { user_id: root, alias: "Shop" });
    await get(`${root}/info?end_user_id=${root}`, `${root}/list`);
    for (const action of ["block", "unblock", "delete"])
      await call(`POST ${root}/${action}`, { user_ids: [root] });
  }
}

async function visitPlans({ call, get, key }) {
  await call("POST /plans", { name: "pro", limits: LIMITS, timezone: "Asia/Tokyo" });
  await call("PUT /plans/spare", { rpm_limit: 5, warn_at: [50] });
  await call("PATCH /plans/spare", { priority: "low" });
  await call("POST /subscriptions", { id: "now", key, plan: "pro", extend_by: "1mo" });
  await call("POST /subscriptions", { id: "later", key, plan: "spare", at: "2027-02-01" });
  await call("POST /grants", {
    id: "g",
    key,
    unit: "tokens",
    amount: 5,
    duration: "1d",
    reason: "Sorry",
  });
  await get("/plans", "/plans/pro", "/grants?active=true", "/grants/g");
  await call("DELETE /subscriptions/later");
  await call("DELETE /plans/spare");
}

async function visitMetering({ call, key }) {
  const asked = (request_id) => ({ request_id, key, model: "gpt", input_tokens: 4_100_000 });
  const settled = (id) => ({ ...asked(id), output_tokens: 10 });
  await call("POST /meter/reserve", { ...asked("r-0"), input_tokens: 5, max_output_tokens: 10 });
  await call("POST /meter/release", { request_id: "r-0", key });
  await call("POST /meter/settle", settled("r-1"));
  await call("POST /meter/settle", [settled("r-2"), { ...settled("r-3"), key: "sk-unknown" }]);
  await call("POST /simulate", { plan: { limits: [daily("requests", 2)] } });
}

async function visitReconciliation({ call, get }) {
  const log = Buffer.from("request_id,input_tokens,output_tokens\nr-1,4000000,10\n");
  await call("POST /reconcile", {});
  const { id, findings } = await call("POST /reconcile?apply=true", log);
  assert.notEqual(findings.length, 0);
  await call("POST /reconcile/reprice", {
    model: "gpt",
    ...TODAY,
    input_cost_per_token: 0,
    background: true,
  });
  await get("/reconcile", `/reconcile/${id}`);
}

async function visitIncidents({ call, get }) {
  await call("POST /incidents", { id: "i", title: "Slow", from: TODAY.from });
  await get("/incidents/i/impact");
  await call("PATCH /incidents/i", { to: TODAY.to, notice: "Mended" });
  await call("POST /incidents/i/updates", { message: "Over", status: "resolved" });
  for (const query of [
    "refund",
    "extension&days=2",
    "proportional&percent=5",
    "reset&format=csv",
  ]) {
    await get(`/incidents/i/impact?strategy=${query}`);
  }
  await call("POST /incidents/i/apply", { compensation: { strategy: "combined", percent: 20 } });
  await get("/incidents", "/incidents/i", "/status");
}

async function visitReports({ get, key, weir, contract }) {
  const refused = await weir.post(
    "/v1/messages",
    { ...ROUTES.messages.body, model: "absent" },
    key,
  );
  contract.checkReply("POST /v1/messages", refused);
  contract.checkReply("GET /plans/absent", await weir.get("/plans/absent"));
  const feed = weir.begin("GET", "/v1/usage/stream", { key });
  await feed.untilEvents(1);
  feed.hangUp();
  contract.checkReply("GET /v1/usage/stream", feed);

  await get(
    `/v1/usage?key=${key}&forecast=true`,
    `/v1/usage/explain?key=${key}`,
    "/v1/usage/history",
    "/v1/usage/history?format=csv",
  );
  await get(
    "/spend/logs",
    "/spend/logs?start_date=2027-01-01&end_date=2027-02-01",
    "/spend/logs/v2",
    "/spend/logs/v2?count=false",
  );
  await get(
    "/spend/top?by=key",
    "/refusals",
    "/alerts",
    "/load",
    "/metrics",
    "/metrics/",
    "/openapi.json",
  );
  await get(
    "/health",
    "/health/liveliness",
    "/health/liveness",
    "/health/readiness",
    "/usage",
    "/usage/",
    "/ui",
    "/ui/",
  );
}

test("every route is described, and its real replies fit its description", async (t) => {
  const { weir, key, clock, provider } = await setupProtocols(t, { key: { limits: LIMITS } });
  const contract = await Contract.of(weir);
  const call = (...request) => contract.call(...request);
  const get = async (...targets) => {
    for (const target of targets) await call(`GET ${target}`);
  };

  const undescribed = [...contract.operations].filter(([, { responses }]) => !responses);
  assert.deepEqual(
    undescribed.map(([name]) => name),
    [],
    "Describe these in tools/openapi/",
  );

  for (const visit of [
    visitOwners,
    visitCustomers,
    visitPlans,
    visitModels,
    visitMetering,
    visitReconciliation,
    visitIncidents,
    visitReports,
  ]) {
    await visit({ weir, key, provider, contract, call, get });
    clock.advance(1000);
  }

  const unproven = [...contract.operations.keys()].filter((name) => !contract.proven.has(name));
  assert.deepEqual(unproven, [], "Call these above");
});

test("the document is whole, and says truly which routes need a key", async (t) => {
  const { weir } = await setupProtocols(t);
  const { document, operations } = await Contract.of(weir);
  const ids = new Set([...operations.values()].map(({ operationId }) => operationId));

  assert.equal(ids.size, operations.size);
  for (const [, name] of JSON.stringify(document).matchAll(/components\/schemas\/(\w+)/g)) {
    assert.ok(name in document.components.schemas, `${name} is not defined`);
  }
  for (const [name, { security }] of operations) {
    const [method, path] = name.replace(/\{\w+\}/, "x").split(" ");
    const { status } = await weir.request(method, path);
    assert.equal(status, security?.length === 0 ? 200 : 401, name);
  }
});
