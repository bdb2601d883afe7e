import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { get } from "node:http";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { DAY, meterFor, NOON, ok, parallel, serial, setup } from "./support/index.ts";

const hashOf = (key) => createHash("sha256").update(key).digest("hex");

test("each page is one small file, with a policy that allows nothing else", async (t) => {
  const { weir } = await setup(t);
  for (const path of ["/usage", "/ui"]) {
    const plain = await weir.request("GET", path);
    const policy = plain.headers["content-security-policy"];
    assert.match(policy, /^default-src 'none'; script-src 'sha256-[^ ]+'; style-src 'sha256-/);
    assert.doesNotMatch(policy, /unsafe|\*|https?:/);

    const packed = await new Promise((resolve) =>
      get(weir.url + path, { headers: { "accept-encoding": "gzip, br" } }, resolve),
    );
    const bytes = Buffer.concat(await packed.toArray());
    assert.equal(packed.headers["content-encoding"], "gzip");
    assert.ok(bytes.length < 150_000, `${path} is ${bytes.length} bytes`);
    assert.equal(gunzipSync(bytes).toString(), plain.text);
  }
});

test("search finds accounts by any part of what people call them", async (t) => {
  const { weir } = await setup(t);
  ok(await weir.post("/team/new", { team_id: "t-1", team_alias: "Search Quality" }));
  const user = { user_id: "ada", user_email: "ada@example.com", auto_create_key: false };
  ok(await weir.post("/user/new", user));
  const key = await weir.makeKey({ key_alias: 'Nightly "100%" run', user_id: "ada" });
  await weir.makeKey({ key_alias: "nightly_b", metadata: { note: "hidden" } });
  ok(await weir.post("/key/delete", { keys: [await weir.makeKey({ key_alias: "nightly-c" })] }));
  const find = async (kind, text) =>
    ok(await weir.post("/accounts/search", { kind, text })).data.map(
      (row) => row.key_alias ?? row.user_id ?? row.team_id,
    );

  assert.deepEqual(await find("key", "IGHTL"), ["nightly_b", 'Nightly "100%" run']);
  for (const text of ['"100%"', "%", "ada", key, hashOf(key), hashOf(key).slice(0, 8)]) {
    assert.deepEqual(await find("key", text), ['Nightly "100%" run'], text);
  }
  assert.deepEqual(await find("key", "y_"), ["nightly_b"]);
  for (const text of ["key_alias", "hidden"]) assert.deepEqual(await find("key", text), [], text);
  assert.deepEqual(await find("user", "@example"), ["ada"]);
  assert.deepEqual(await find("team", "quality"), ["t-1"]);
  assert.equal((await weir.post("/accounts/search", {}, key)).status, 403);
  assert.equal((await weir.post("/accounts/search", { kind: "plan" })).body.error.param, "kind");
});

test("search pages through every match, past many that only look like one", async (t) => {
  const { weir } = await setup(t);
  await serial(5, (index) => weir.makeKey({ key_alias: `alias-${index}` }));
  await serial(11, (round) => parallel(50, (n) => weir.makeKey({ key_alias: `k${round}-${n}` })));
  const found = [];
  for (let before; before !== null; ) {
    const page = ok(await weir.post("/accounts/search", { text: "alias", limit: 2, before }));
    found.push(...page.data.map((row) => row.key_alias));
    before = page.next;
  }
  assert.deepEqual(found, ["alias-4", "alias-3", "alias-2", "alias-1", "alias-0"]);
});

test("top spenders count what is rolled up and what is not, once", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const [small, large] = await serial(2, (n) =>
    weir.makeKey({ key_alias: `k${n}`, user_id: "ada" }),
  );
  ok(await meterFor(weir, small).settle("old", { time: clock.iso(-2 * DAY), input_tokens: 9e6 }));
  await serial(3, async (n) => ok(await meterFor(weir, small).settle(`s${n}`)));
  ok(await meterFor(weir, large).settle("l0", { input_tokens: 9900 }));
  await weir.restart();
  ok(await meterFor(weir, large).settle("l1", { input_tokens: 9900 }));
  const top = async (query = "") =>
    ok(await weir.get(`/spend/top${query}`)).data.map((row) => [
      row.alias ?? row.id,
      row.requests,
      row.tokens,
      row.spend,
    ]);

  assert.deepEqual(await top(), [
    ["k1", 2, 20_000, 0.0202],
    ["k0", 3, 3000, 0.0033],
  ]);
  assert.deepEqual(await top("?sort_by=requests&limit=1"), [["k0", 3, 3000, 0.0033]]);
  assert.deepEqual(await top("?by=user"), [["ada", 5, 23_000, 0.0235]]);
  assert.deepEqual(await top("?by=team"), []);
  assert.deepEqual(await top(`?from=${clock.iso(-3 * DAY)}&to=${clock.iso(-DAY)}`), [
    ["k0", 1, 9_000_100, 9.0002],
  ]);
  assert.equal((await weir.get("/spend/top", small)).status, 403);
});

test("the log can be paged without being counted", async (t) => {
  const { weir } = await setup(t);
  const meter = meterFor(weir, await weir.makeKey());
  await serial(4, (n) => meter.settle(`r${n}`));
  const page = async (number) => {
    const reply = ok(await weir.get(`/spend/logs/v2?count=false&page_size=2&page=${number}`));
    return [reply.data.map((row) => row.provider_id), reply.has_more, reply.total];
  };
  assert.deepEqual(await page(1), [["r3", "r2"], true, null]);
  assert.deepEqual(await page(2), [["r1", "r0"], false, null]);
});
