import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertOutOfQuota,
  assertRateLimited,
  assertSameTime,
  assertServed,
  HOUR,
  MODEL,
  NOON,
  ok,
  setup,
  tally,
} from "./support/index.ts";

const hashOf = (key) => createHash("sha256").update(key).digest("hex");

test("a new key has LiteLLM's shape, and is found by its secret or its hash", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const fields = {
    models: [MODEL],
    rpm_limit: 60,
    max_budget: 0.15,
    budget_duration: "30d",
    metadata: { team: "support-bot" },
    key_alias: "bot",
  };
  const made = ok(await weir.post("/key/generate", { ...fields, duration: "2h" }));
  assert.match(made.key, /^sk-[\w-]{22}$/);
  const row = { ...fields, token: hashOf(made.key), key_name: `sk-...${made.key.slice(-4)}` };
  assertHas(made, { ...row, spend: 0 });
  assertSameTime(made.expires, "2027-01-13T14:00Z");
  assertSameTime(made.budget_reset_at, "2027-02-01T00:00Z");

  await weir.restart("SIGKILL");
  for (const name of [made.key, made.token]) {
    assertHas(ok(await weir.get(`/key/info?key=${name}`)).info, row);
  }
  assertHas(ok(await weir.get("/key/info", made.key)).info, row);
  assertError(await weir.get("/key/info?key=sk-unknown"), 404);
  assertError(await weir.chat(made.token), 401, "invalid_api_key");
});

test("each change applies to the next call", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ models: ["other"], metadata: { a: 1 }, tpm_limit: 5000 });
  const change = async (route, fields) => ok(await weir.post(`/key/${route}`, { key, ...fields }));
  assertError(await weir.chat(key), 403, "model_not_allowed");
  const updated = await change("update", { models: [], metadata: { b: 2 }, duration: "1h" });
  assertHas(updated, { key, metadata: { b: 2 }, tpm_limit: 5000 });
  assertServed(await weir.chat(key));

  assert.equal((await change("block")).blocked, true);
  assertError(await weir.chat(key), 401, "invalid_api_key");
  await change("unblock");
  assertServed(await weir.chat(key));

  clock.advance(HOUR);
  assertError(await weir.chat(key), 401, "invalid_api_key");
  await change("update", { duration: null });
  assertServed(await weir.chat(key));

  assert.deepEqual(ok(await weir.post("/key/delete", { keys: [key] })), { deleted_keys: [key] });
  assertError(await weir.chat(key), 401, "invalid_api_key");
  assert.equal((await weir.spendLogs(key)).length, 3);
});

test("a regenerated key keeps its use, its rates and its log", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const old = await weir.makeKey({ rpm_limit: 1 });
  assertServed(await weir.chat(old));
  const { key, token } = ok(await weir.post(`/key/${old}/regenerate`));
  assertError(await weir.chat(old), 401);
  assertRateLimited(await weir.chat(key));
  assertHas((await weir.spendLogs(key))[0], { api_key: token });

  const fields = { key, new_key: "sk-my-own-choice-of-key", grace_period: "1h", rpm_limit: null };
  assert.equal(ok(await weir.post("/key/regenerate", fields)).key, fields.new_key);
  assertServed(await weir.chat(key));
  assert.equal((await weir.spendLogs(fields.new_key)).length, 2);
});

test("deleting a key and making it again clears nothing", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  const fields = {
    key: "sk-chosen",
    key_alias: "a",
    limits: [{ unit: "requests", per: "day", limit: 1 }],
  };
  assertServed(await weir.chat(await weir.makeKey(fields)));
  assertError(await weir.post("/key/generate", { key: fields.key }), 400);
  assertError(await weir.post("/key/delete", { key_aliases: ["a", "unknown"] }), 404);
  ok(await weir.post("/key/delete", { key_aliases: ["a"] }));
  assertOutOfQuota(await weir.chat(await weir.makeKey(fields)));
});

test("a bad field is a 400 that names it, and changes nothing", async (t) => {
  const { weir } = await setup(t, { now: NOON });
  await weir.makeKey({ key_alias: "taken" });
  const key = await weir.makeKey({ rpm_limit: 5 });
  const before = ok(await weir.get("/key/info", key));
  for (const [name, value] of [
    ["rpm_limit", -1],
    ["rpm_limit", 1.5],
    ["rpm_limit", "60"],
    ["tpm_limit", 1e20],
    ["max_budget", 1e30],
    ["budget_duration", "daily"],
    ["duration", "1h30m"],
    ["plan", "unknown"],
    ["timezone", "Mars/Olympus"],
    ["team_id", "unknown"],
    ["budget_id", "unknown"],
    ["key_alias", "taken"],
    ["rpm_limits", 5],
    ["spend", 3],
    ["guardrails", ["pii"]],
    ["allowed_routes", ["/v1/models"]],
    ["temp_budget_increase", 5],
    ["role", "root"],
  ]) {
    for (const [route, more] of [
      ["generate", {}],
      ["update", { key }],
    ]) {
      const reply = await weir.post(`/key/${route}`, { ...more, user_id: "ada", [name]: value });
      assert.ok(assertError(reply, 400).startsWith(name), reply.text);
      assert.equal(reply.body.error.param, name);
    }
  }
  assertError(await weir.post("/key/generate", '{"rpm_limit":1,"rpm_limit":null}'), 400);
  assertError(await weir.post("/key/generate", [{}]), 400);
  assertError(await weir.post("/key/generate", { metadata: { a: "x".repeat(300_000) } }), 413);
  assert.deepEqual(ok(await weir.get("/key/info", key)), before);
  assert.equal(ok(await weir.get("/key/list")).total_count, 2);
  assert.equal(ok(await weir.get("/user/list")).total, 0);
});

test("of parallel calls for one alias, one succeeds", async (t) => {
  const { weir } = await setup(t);
  const calls = Array.from({ length: 30 }, () => weir.post("/key/generate", { key_alias: "one" }));
  assert.deepEqual(tally(await Promise.all(calls)), { 200: 1, 400: 29 });
});

test("keys are listed by page, filter and order", async (t) => {
  const { weir } = await setup(t);
  const hashes = [];
  for (let i = 0; i < 12; i++) {
    hashes.push(hashOf(await weir.makeKey({ key_alias: `k${i}`, user_id: `u${i % 2}` })));
  }
  const list = async (query) => ok(await weir.get(`/key/list?${query}`));
  assert.deepEqual(await list("page=2"), {
    keys: [hashes[1], hashes[0]],
    total_count: 12,
    current_page: 2,
    total_pages: 2,
  });
  assertHas(await list("user_id=u1&size=2&sort_order=asc"), {
    keys: [hashes[1], hashes[3]],
    total_count: 6,
  });
  for (const name of ["user_id", "organization_id", "project_id", "access_group_id"]) {
    assertHas(await list(`${name}=nobody&expand=user`), { keys: [] });
  }
  assertHas(await list(`key_hash=${hashes[4]}`), { keys: [hashes[4]] });
  assertHas((await list("key_alias=k7&return_full_object=true")).keys[0], { user_id: "u1" });
  assert.match(assertError(await weir.get("/key/list?size=101"), 400), /^size/);
  assert.match(assertError(await weir.get("/key/list?userid=u1"), 400), /did you mean user_id/);
});

test("LiteLLM's defaults and ceilings for new keys apply", async (t) => {
  const litellm_settings = {
    default_key_generate_params: { rpm_limit: 7, models: [MODEL] },
    upperbound_key_generate_params: { max_budget: 10, duration: "30d" },
  };
  const { weir } = await setup(t, { now: NOON, config: { litellm_settings } });
  const made = ok(await weir.post("/key/generate", {}));
  assertHas(made, { rpm_limit: 7, models: [MODEL], max_budget: 10 });
  assertSameTime(made.expires, "2027-02-12T12:00Z");
  assert.match(
    assertError(await weir.post("/key/generate", { max_budget: 11 }), 400),
    /^max_budget/,
  );
});

test("a budget of under an hour is a fixed window that resets when it says", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ max_budget: 1, budget_duration: "30m" });
  assertServed(await weir.chat(key));
  clock.advance(HOUR / 4);
  assertSameTime(ok(await weir.get("/key/info", key)).info.budget_reset_at, "2027-01-13T12:30Z");
  const limit = await weir.limit(key);
  assertHas(limit, { algorithm: "fixed_window", used: 0.00003 });
  assertSameTime(limit.resets_at, "2027-01-13T12:30Z");
});
