import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertBetween,
  assertError,
  assertHas,
  assertOutOfQuota,
  assertRateLimited,
  assertServed,
  costing,
  MINUTE,
  meterFor,
  NOON,
  ok,
  parallel,
  setup,
} from "./support/index.ts";

const DAILY = { unit: "tokens", per: "day", limit: 10_000 };
const EACH = { unit: "tokens", per: "day", limit: 1000, scope: "session" };
const named = (session) => (session ? { "x-session-id": session } : {});

async function setupSessions(t, limits) {
  const config = { plans: { agents: { limits } } };
  const { weir, clock } = await setup(t, { now: NOON, config });
  const key = await weir.makeKey({ plan: "agents" });
  const use = (session, tokens = 100) => weir.chat(key, costing(tokens), named(session));
  const rows = async (session) => ok(await weir.get(`/v1/usage?session=${session}`, key)).limits;
  return { weir, clock, key, use, rows };
}

test("a looping session's cap trips while its siblings work, restarts included", async (t) => {
  const { weir, key, use, rows } = await setupSessions(t, [EACH, DAILY]);
  assertServed(await use("loop", 800));
  const last = await use("loop", 200);
  assert.match(last.headers["x-weir-warning"], /^scope=session; unit=tokens; per=day; used=100%/);

  for (const signal of ["SIGKILL", "SIGTERM"]) {
    assert.match(assertOutOfQuota(await use("loop")), /session "loop"/);
    assertServed(await use("sibling"));
    await weir.restart(signal);
  }

  const [session, whole] = await rows("loop");
  assertHas(session, { scope: "session", session: "loop", set_by: "key", used: 1000 });
  assertHas(whole, { scope: "key", used: 1200 });
  const headers = { "x-claude-code-session-id": "sibling" };
  assertHas(ok(await weir.request("GET", "/v1/usage", { key, headers })).limits[0], { used: 200 });
  const other = await weir.makeKey({ plan: "agents" });
  assertServed(await weir.chat(other, costing(100), named("loop")));
});

test("calls that name no session share one", async (t) => {
  const { weir, key, use } = await setupSessions(t, [EACH]);
  assertServed(await use("", 1000));

  assert.match(assertOutOfQuota(await use("")), /the unnamed session/);
  assertHas(await weir.limit(key), { scope: "session", session: null, state: "exhausted" });
});

test("each session raises alerts of its own, which name it", async (t) => {
  const { weir, use } = await setupSessions(t, [EACH]);
  for (const session of ["a", "b"]) assertServed(await use(session, 900));

  const alerts = ok(await weir.get("/alerts")).data;
  for (const session of ["a", "b"]) {
    const own = alerts.filter((alert) => alert.session === session);
    assert.deepEqual(own.map((alert) => alert.type).sort(), ["burn_rate", "threshold"]);
    assertHas(own[0], { scope: "session", used: 900 });
    assert.ok(own[0].message.includes(`session "${session}"`));
  }
});

test("a session past the number allowed is told how long to wait", async (t) => {
  const { weir, clock, key, use } = await setupSessions(t, [{ unit: "sessions", limit: 2 }]);
  assertServed(await use("a"));
  clock.advance(MINUTE);
  assertServed(await use("b"));
  await weir.restart();

  const refused = await use("c");
  assert.match(assertRateLimited(refused), /session "c".*2 active sessions/);
  assertBetween(Number(refused.headers["retry-after"]), 240, 245); // With jitter.
  assertServed(await use("b"));
  assertHas(await weir.limit(key), { unit: "sessions", used: 2, remaining: 0, state: "exhausted" });
  clock.advance(4 * MINUTE);
  assertServed(await use("c"));
});

test("of many new sessions at once, only the number allowed start", async (t) => {
  const { use } = await setupSessions(t, [{ unit: "sessions", limit: 3 }, EACH]);

  const replies = await parallel(30, (index) => use(`s${index}`));

  assert.equal(replies.filter((reply) => reply.status === 200).length, 3);
  assert.equal(replies.filter((reply) => reply.status === 429).length, 27);
});

test("the metering API holds, charges and refunds a session", async (t) => {
  const { weir, key, rows } = await setupSessions(t, [EACH]);
  const meter = meterFor(weir, key);
  ok(await meter.reserve("r", { session_id: "a" }));
  assertHas((await rows("a"))[0], { held: 1000 });

  ok(await meter.settle("r"));
  assertOutOfQuota(await meter.reserve("next", { session_id: "a" }));
  ok(await meter.reserve("next", { session_id: "b" }));

  ok(await meter.release("r"));
  assertHas((await rows("a"))[0], { used: 0, held: 0 });
});

test("a limit that makes no sense for sessions is refused by name", async (t) => {
  const { weir } = await setup(t);
  for (const [limit, problem] of [
    [{ ...EACH, scope: "team" }, /scope must be one of session/],
    [{ unit: "sessions", limit: 1, per: "day" }, /per does not apply to sessions/],
    [{ unit: "sessions", limit: 1, scope: "session" }, /scope does not apply to sessions/],
  ]) {
    assert.match(assertError(await weir.post("/key/generate", { limits: [limit] }), 400), problem);
  }
});
