import assert from "node:assert/strict";
import { test } from "node:test";
import { assertMatchesLedger, explain } from "./support/explain.ts";
import { setupIncidents } from "./support/incidents.ts";
import {
  assertHas,
  DAY,
  MASTER_KEY,
  meterFor,
  NOON,
  ok,
  SECOND,
  serial,
  setup,
  until,
} from "./support/index.ts";
import { startNodes } from "./support/nodes.ts";
import { callerOf, setupProtocols, wire } from "./support/protocols.ts";
import { csvOf, reconcile } from "./support/reconcile.ts";
import { sharedRedisUrl } from "./support/redis.ts";
import { answerFields, Workload } from "./support/workload.ts";

const prose = new Workload(1, [], false);
const user = (words) => ({ role: "user", content: prose.words(words) });
const assistant = (words) => ({ role: "assistant", content: prose.words(words) });
const inSession = (name) => ({ "x-session-id": name });
const tokensOf = (reply) => reply.causes.map((cause) => cause.tokens);

function answer(provider, protocol, input, output, fields = {}) {
  const body = wire[protocol].whole({ ...answerFields(protocol, input, output), ...fields });
  provider.next({ body });
}

test("a conversation's prefix is priced, cached and not, and shown by turn", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t, { key: { key_alias: "ada" } });
  const messages = [user(900)];
  for (const [turn, cached_tokens] of [0, 0, 1500, 0].entries()) {
    const usage = { prompt_tokens: 1000 * (turn + 1), completion_tokens: 50 };
    answer(provider, "chat", 0, 0, {
      usage: { ...usage, prompt_tokens_details: { cached_tokens } },
    });
    ok(await call("chat", { messages }, inSession("<b>=chat")));
    messages.push(assistant(50), user(500));
  }
  const reply = await explain(weir, key);
  assertHas(reply, { scope: "key", name: "ada", from: "2027-01-01T00:00:00Z" });
  assert.deepEqual(tokensOf(reply), [0, 6000, 0, 0, 0]);
  const { parts, growth, top_sessions, control, saving } = reply.context_reinjection;
  assert.deepEqual(parts, {
    cached: { requests: 1, tokens: 1500, usd: 0.00015 },
    uncached: { requests: 3, tokens: 4500, usd: 0.0045 },
  });
  assert.deepEqual(growth.map(Object.values), [
    [1, 1, 1, 1000, 0],
    [2, 2, 1, 2000, 1000],
    [3, 4, 2, 7000, 5000],
  ]);
  assertHas(top_sessions[0], { session: "<b>=chat", inferred: false, key: "ada", tokens: 6000 });
  assert.equal(control.name, "prompt_caching");
  assert.deepEqual(saving, { tokens: 4500, usd: 0.00405 });
});

test("questions about one long document are re-injection, and not a loop", async (t) => {
  const { weir, key, call } = await setupProtocols(t);
  const document = prose.words(3000);
  await serial(10, () => call("completions", { prompt: `${document} ${prose.words(25)}` }));
  const [amplified, resent] = tokensOf(await explain(weir, key));
  assert.equal(amplified, 0);
  assert.ok(resent > 0.93 * 9 * 700, `${resent}`);
});

test("one key's prompts are nothing to another's", async (t) => {
  const { weir, call } = await setupProtocols(t);
  const fields = { messages: [user(900)] };
  await call("chat", fields);
  await callerOf(weir, await weir.makeKey()).call("chat", fields);
  assert.deepEqual(tokensOf(await explain(weir, MASTER_KEY)), [0, 0, 0, 0, 0]);
});

test("a stored response's history is re-injected too", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);
  for (const turn of [1, 2, 3]) {
    answer(provider, "responses", 1000 * turn, 100, { id: `resp_${turn}` });
    const previous_response_id = turn > 1 ? `resp_${turn - 1}` : undefined;
    ok(await call("responses", { input: "Go on", previous_response_id }));
  }
  const reply = await explain(weir, key);
  assert.deepEqual(tokensOf(reply), [0, 1100 + 2100, 0, 0, 0]);
  const { growth, top_sessions } = reply.context_reinjection;
  assertHas(growth.at(-1), { from_turn: 3, requests: 1 });
  assertHas(top_sessions[0], { inferred: true, requests: 2 });
});

const TOOL_STEPS = {
  chat: (id, input, content) => [
    { role: "assistant", tool_calls: [{ id, function: { name: "run", arguments: input } }] },
    { role: "tool", tool_call_id: id, content },
  ],
  messages: (id, input, content) => [
    { role: "assistant", content: [{ type: "tool_use", id, name: "run", input: { input } }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: id, content }] },
  ],
  responses: (call_id, input, output) => [
    { type: "function_call", call_id, name: "run", arguments: input },
    { type: "function_call_output", call_id, output },
  ],
};

for (const [protocol, step] of Object.entries(TOOL_STEPS)) {
  test(`${protocol}: tool steps are sub-calls, and one that is repeated is a loop`, async (t) => {
    const { weir, provider, key, call } = await setupProtocols(t);
    const items = [user(200)];
    const stuck = ["make test", "error: no rule to make target"];
    const working = () => [prose.words(10), prose.words(40)];
    for (const [turn, next] of [working(), working(), stuck, stuck, stuck, stuck].entries()) {
      answer(provider, protocol, 1000 + 100 * turn, 20);
      ok(await call(protocol, protocol === "responses" ? { input: items } : { messages: items }));
      items.push(...step(`call_${prose.words(12).replaceAll(" ", "").slice(0, 24)}`, ...next));
    }
    const { agent_amplification, context_reinjection } = await explain(weir, key);
    assertHas(agent_amplification.parts.sub_calls, { requests: 3, tokens: 3 * 120 });
    assertHas(agent_amplification.parts.loops, { requests: 2, tokens: 1420 + 1520 });
    assert.equal(context_reinjection.tokens, 1000 + 1100 + 1200);
  });
}

test("a stream that is cut at the cap is verbose", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);
  const usage = wire.chunk({ choices: [], ...answerFields("chat", 700, 100) });
  const streams = {
    chat: [...wire.choiceChunks(wire.chatDeltas(), "length"), usage, wire.DONE],
    messages: wire.messages.events(answerFields("messages", 700, 100, true)),
    responses: wire.responses.events(answerFields("responses", 700, 100, true)),
  };
  for (const [protocol, events] of Object.entries(streams)) {
    provider.next({ events });
    const field = protocol === "responses" ? "input" : "messages";
    await call(protocol, { stream: true, [field]: [user(50)] });
  }
  const { cut_at_cap } = (await explain(weir, key)).verbose_output.parts;
  assert.deepEqual(cut_at_cap, { requests: 3, tokens: 300, usd: 0.0006 });
});

test("retries of calls that failed, and so cost nothing, are no storm", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);
  const fields = { messages: [user(900)] };
  for (const status of [400, 400, 200]) {
    provider.next(status === 200 ? {} : { status, body: { error: { message: "No." } } });
    assert.equal((await call("chat", fields)).status, status);
  }
  assert.deepEqual(tokensOf(await explain(weir, key)), [0, 0, 0, 0, 0]);
});

test("metered calls are explained by their counts, and a refund keeps the total", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey();
  const meter = meterFor(weir, key);
  await serial(20, (index) => meter.settle(`plain-${index}`));
  await meter.settle("long", { output_tokens: 3000 });
  await serial(4, (index) => meter.settle(`copy-${index}`, { session_id: "storm" }));
  for (const input_tokens of [1000, 1500, 2100]) {
    clock.advance(10 * SECOND);
    await meter.settle(`turn-${input_tokens}`, { input_tokens, session_id: "chat" });
  }
  ok(await meter.release("plain-0"));
  const reply = await explain(weir, key);
  assert.deepEqual(tokensOf(reply), [0, 2500, 2900, 3000, 0]);
  assertHas(reply.remainder.parts.refunds, { requests: 1, tokens: -1000 });
  assert.match(reply.verbose_output.control.advice, /about 200\b/);
  assertMatchesLedger(reply, await weir.spendLogs(key));
});

test("an operator may ask about anyone, and a caller only about itself", async (t) => {
  const plans = { pro: { timezone: "Asia/Tokyo" } };
  const { weir } = await setup(t, { now: NOON, config: { plans } });
  ok(await weir.post("/team/new", { team_id: "red" }));
  const owners = [{ user_id: "ada", plan: "pro" }, { user_id: "ada" }, { team_id: "red" }];
  const keys = await serial(3, (index) => weir.makeKey(owners[index]));
  await serial(3, (index) =>
    meterFor(weir, keys[index]).settle("r", { input_tokens: 10 ** index }),
  );
  const viewer = await weir.makeKey({ role: "read_only" });
  const expected = {
    [`key=${keys[1]}`]: 110,
    "user_id=ada": 211,
    "team_id=red": 200,
    "plan=pro": 101,
  };
  for (const [query, tokens] of Object.entries(expected)) {
    assert.equal((await explain(weir, viewer, query)).total.tokens, tokens, query);
    assert.equal((await weir.get(`/v1/usage/explain?${query}`, keys[0])).status, 403, query);
  }
  assertHas(await explain(weir, MASTER_KEY), { scope: "gateway", name: null });
  assertMatchesLedger(await explain(weir, MASTER_KEY), await weir.spendLogs());
  assertHas(await explain(weir, viewer, "plan=pro&period=day"), { from: "2027-01-12T15:00:00Z" });

  for (const [query, status, param] of [
    ["user_id=nobody", 404, "user_id"],
    ["plan=gold", 404, "plan"],
    ["plan=pro&team_id=red", 400, "plan"],
    ["period=year", 400, "period"],
    ["period=day&from=2027-01-01", 400, "period"],
    ["from=2027-02-01&to=2027-01-01", 400, "from"],
    ["from=2020-01-01", 400, "from"],
    ["user=ada", 400, "user"],
  ]) {
    const refused = await weir.get(`/v1/usage/explain?${query}`);
    assert.deepEqual([refused.status, refused.body.error.param], [status, param], query);
  }
});

test("a period takes only its own calls, late reports included", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey();
  await meterFor(weir, key).settle("today");
  await meterFor(weir, key).settle("late", { input_tokens: 100, time: clock.iso(-DAY) });
  const tokens = async (query) => (await explain(weir, key, query)).total.tokens;
  assert.equal(await tokens("period=day"), 1000);
  assert.equal(await tokens("from=2027-01-12&to=2027-01-12"), 200);
  assert.equal(await tokens("from=2027-01-12T12:14:00Z&to=2027-01-13T12:00:01Z"), 1200);
});

test("after kill -9 nothing is counted twice, and a conversation is still known", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);
  const messages = [user(900)];
  for (const turn of [1, 2, 3]) {
    answer(provider, "chat", 1000 * turn, 50);
    ok(await call("chat", { messages }));
    messages.push(assistant(50), user(500));
    await weir.restart("SIGKILL");
  }
  const reply = await explain(weir, key);
  assert.deepEqual(tokensOf(reply), [0, 3000, 0, 0, 0]);
  assertMatchesLedger(reply, await weir.spendLogs(key));
});

test("a sudden change in tokens a request raises one alert, for a key or a plan", async (t) => {
  const { weir } = await setup(t, { now: NOON, config: { plans: { pro: {} } } });
  const lone = [await weir.makeKey()];
  const crowd = await serial(40, () => weir.makeKey({ plan: "pro" }));
  let serialNumber = 0;
  const settle = async (keys, count, size) => {
    const settlement = (_, index) =>
      meterFor(weir, keys[index % keys.length]).settlement(`r-${serialNumber++}`, {
        input_tokens: prose.between(size / 2, size * 1.5),
      });
    ok(await weir.post("/meter/settle", Array.from({ length: count }, settlement)));
  };
  await settle(lone, 100, 900);
  await settle(crowd, 400, 900);
  await settle(lone, 100, 4000);
  await settle(crowd, 200, 2000);
  const alerts = await until(async () => {
    const { data } = ok(await weir.get("/alerts"));
    return data.length >= 2 && data;
  });
  const [plan, key] = alerts;
  assert.equal(alerts.length, 2);
  assertHas(plan, { type: "usage_shift", scope: "plan", owner: "pro" });
  assertHas(key, { type: "usage_shift", scope: "key" });
  assert.ok(Math.abs(key.before - 1000) < 150 && key.after > 3000, key.message);
  assert.match(plan.message, /^Tokens a request for the plan pro have risen from about \d+ to \d+/);
});

test("an overcharge is a metering error, before it is corrected and after", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey();
  await meterFor(weir, key).settle("r-1", { input_tokens: 1300, session_id: "billed" });
  const log = csvOf([{ request_id: "r-1", input_tokens: 900, output_tokens: 100 }]);
  await reconcile(weir, log);
  const found = await explain(weir, key);
  assert.deepEqual(tokensOf(found), [0, 0, 0, 0, 400]);
  assert.deepEqual(found.metering_errors.saving, { tokens: 400, usd: 0.0004 });
  assertHas(found.metering_errors.top_sessions[0], { session: "billed" });

  await reconcile(weir, log, "apply=true");
  const corrected = await explain(weir, key);
  assert.deepEqual(tokensOf(corrected), [0, 0, 0, 0, -400]);
  assert.equal(corrected.total.tokens, 1000);
  assertMatchesLedger(corrected, await weir.spendLogs(key));
});

test("an overcharge whose call is then released is no longer to be returned", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const key = await weir.makeKey();
  const meter = meterFor(weir, key);
  ok(await meter.settle("r-1", { input_tokens: 1300 }));
  await reconcile(weir, csvOf([{ request_id: "r-1", input_tokens: 900, output_tokens: 100 }]));
  ok(await meter.release("r-1"));
  assert.deepEqual(tokensOf(await explain(weir, key)), [0, 0, 0, 0, 0]);
});

test("compensation is in its owner's remainder, and is no billing error", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits: [{ unit: "tokens", per: "month", limit: 10_000 }] });
  await serial(3, (index) => meterFor(weir, key).settle(`r-${index}`));
  clock.advance(60 * SECOND);
  const incident = { id: "i", title: "Slow", from: NOON, to: clock.iso() };
  ok(await weir.post("/incidents", { ...incident, compensation: { strategy: "refund" } }));
  ok(await weir.post("/incidents/i/apply", {}));

  const reply = await explain(weir, key);
  assertHas(reply.remainder.parts.compensation, { tokens: -3000, usd: -0.0033 });
  assertMatchesLedger(reply, await weir.spendLogs(key));
  assertHas((await explain(weir, MASTER_KEY)).total, { tokens: 3000 });
  assertHas(await reconcile(weir), { findings: [] });
});

test("a plan's use stands, however many of a call's owners are compensated", async (t) => {
  const { weir, use, compensate, makeUser } = await setupIncidents(t);
  await makeUser("ada");
  await use(await weir.makeKey({ user_id: "ada", plan: "pro" }), 3000);
  assertHas(await compensate("i", { strategy: "refund" }), { compensated: 2 });
  assertHas(ok(await weir.get("/v1/usage/explain?plan=pro")).total, { requests: 1, tokens: 3000 });
});

test("a log that is loaded after compensation returns nothing twice", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits: [{ unit: "tokens", per: "month", limit: 10_000 }] });
  await meterFor(weir, key).settle("r", { input_tokens: 1300 });
  clock.advance(60 * SECOND);
  const incident = { id: "i", title: "Slow", from: NOON, to: clock.iso() };
  ok(await weir.post("/incidents", { ...incident, compensation: { strategy: "refund" } }));
  ok(await weir.post("/incidents/i/apply", {}));
  await meterFor(weir, key).settle("later");

  const log = csvOf([{ request_id: "r", input_tokens: 900, output_tokens: 100 }]);
  assertHas((await reconcile(weir, log, "apply=true")).counts, { miscounted: 1 });

  assert.equal((await weir.limit(key)).used, 1000);
  assert.equal((await explain(weir, key)).total.tokens, 1000);
});

test("a conversation that moves among nodes is explained alike by each", async (t) => {
  const { nodes, makeKey } = await startNodes(t, { env: { REDIS_URL: await sharedRedisUrl() } });
  const key = await makeKey({});
  const messages = [user(900)];
  const inputs = await serial(nodes.length, async (index) => {
    const { usage } = ok(await nodes[index].chat(key, { messages }));
    messages.push(assistant(50), user(500));
    return usage.prompt_tokens;
  });
  for (const node of nodes) {
    assertMatchesLedger(await explain(node, key), await node.spendLogs(key));
    await until(async () => (await explain(node, key)).remainder.parts.pending.tokens === 0);
    assert.deepEqual(tokensOf(await explain(node, key)), [0, inputs[0] + inputs[1], 0, 0, 0]);
  }
});
