import assert from "node:assert/strict";
import { test } from "node:test";
import { cliFor } from "./support/cli.ts";
import {
  assertError,
  assertHas,
  assertOutOfQuota,
  assertServed,
  deployment,
  MODEL,
  meterFor,
  NOON,
  ok,
  runWeir,
  serial,
  setup,
  startWeir,
  until,
} from "./support/index.ts";

async function setupCli(t, config) {
  const parts = await setup(t, { now: NOON, config });
  return { ...parts, cli: cliFor(parts.weir) };
}

test("a key is made, used, changed, blocked, renewed and deleted by its alias", async (t) => {
  const { weir, cli } = await setupCli(t);
  const made = await cli.text(
    "key create --alias ada --user u1 --limit tokens/day=1000 --limit concurrent=2",
  );
  const key = made.trim();
  assertServed(await weir.chat(key, { max_tokens: 10 }));
  assert.match(await cli.text("key list"), /^ada +u1 .* \$0\.00003 +active$/m);

  await cli.text(
    "key update ada --limit tokens/day=2000 --limit usd/month=0.5,mode=soft --set weight=2",
  );
  assert.match(
    await cli.text("key show", key),
    /2 concurrent; 2,000 tokens\/day; 0\.5 usd\/month \(soft\)/,
  );
  const row = await cli.json("key update ada --limit concurrent=none --set weight=null");
  assert.deepEqual([row.weight, row.limits.map(({ unit }) => unit)], [null, ["tokens", "usd"]]);
  const modesAfter = async (limits) =>
    (await cli.json(`key update ada ${limits}`)).limits.flatMap(({ unit, mode = "hard" }) =>
      unit === "tokens" ? mode : [],
    );
  assert.deepEqual(await modesAfter("--limit tokens/day=9,mode=shadow"), ["hard", "shadow"]);
  assert.deepEqual(await modesAfter("--limit tokens/day=none --limit tokens/day=9,mode=soft"), [
    "soft",
  ]);
  assert.deepEqual(await modesAfter("--limit tokens/day=2000"), ["hard"]);

  assert.match(await cli.text("key block ada"), /blocked/);
  assertError(await weir.chat(key), 401);
  await cli.text("key unblock", row.token);
  const renewed = (await cli.text("key regenerate ada")).trim();
  assertError(await weir.chat(key), 401);
  assertHas(await weir.limit(renewed, { unit: "tokens" }), { used: 20, limit: 2000 });

  await cli.text("key delete ada");
  assertError(await weir.chat(renewed), 401);
  assert.match(await cli.text("key list"), /No keys/);
});

test("usage draws what is used, held and granted, and the history", async (t) => {
  const { weir, provider, cli } = await setupCli(t);
  const key = await weir.makeKey({
    key_alias: "ada",
    limits: [{ unit: "tokens", per: "day", limit: 1200 }],
  });
  ok(await meterFor(weir, key).settle("r-1"));
  const own = cliFor(weir, { WEIR_KEY: key, TZ: "Asia/Tokyo" });

  assert.match(
    await own.text("usage"),
    /key +tokens\/day +█{17}·{3} +1,000 +0 +200 +1,200 +2027-01-14 09:00 JST +warning/,
  );

  const grant = "grant add 800 tokens --key ada --id ticket-1 --reason goodwill";
  await serial(2, () => cli.text(grant));
  assert.match(await cli.text("grant list --key ada --active"), /ticket-1 .* 800 .* goodwill\n$/);
  assertHas(await cli.json("grant show ticket-1"), { amount: 800, duration: "30d" });
  const open = weir.beginChat(key, { max_tokens: 400, mock: { hold: true } });
  await provider.untilHeld(1);
  assert.match(await cli.text("usage ada"), /█{10}▒{4,5}·+ +1,000 .* 1,200 \+ 800/);
  provider.release();
  await open.done;

  assertHas((await own.json("usage")).limits[0], { used: 1020, granted: 800 });
  assert.match(await own.text("usage --by day"), /2027-01-13 +production-chat +█{20} +1,020/);
});

test("a plan is made, changed and assigned, now and later", async (t) => {
  const { weir, cli } = await setupCli(t);
  const key = await weir.makeKey({ user_id: "ada" });
  await cli.text(`plan create a/b? --limit requests/day=1 --model ${MODEL} --timezone Asia/Tokyo`);
  await cli.text("plan create pro --limit requests/day=5");

  assert.match(await cli.text("plan assign a/b? --user ada --extend-by 1mo"), /2027-02-13/);
  assertServed(await weir.chat(key));
  assertOutOfQuota(await weir.chat(key));
  await cli.text("plan update a/b? --limit requests/day=2");
  assertServed(await weir.chat(key));
  assert.match(await cli.text("plan list"), /^a\/b\? +api +- +production-chat +2 requests\/day$/m);
  assert.match(await cli.text("plan show a/b?"), /timezone +Asia\/Tokyo/);
  assert.match(
    await cli.text("plan assign pro --user ada --at 2027-02-01 --id up"),
    /pro at 2027-02-01 00:00 UTC \(id up\)/,
  );

  await cli.fails("plan delete a/b?", 1, /in use/);
  await cli.text("plan create spare");
  await cli.text("plan delete spare");
  await cli.fails("plan show spare", 5, /spare/);
});

test("each kind of failure has its own exit code, and says what to do", async (t) => {
  const { weir, cli } = await setupCli(t);
  const caller = cliFor(weir, { WEIR_KEY: await weir.makeKey({ key_alias: "ada" }) });

  await cli.fails("key create --limit tokenz/day=5", 1, /unit/);
  await cli.fails("key create --limit 5000", 2, /--limit needs/);
  await cli.fails("key update ada", 2, /nothing to change/);
  await cli.fails("key lsit", 2, /lsit.*regenerate/s);
  await cli.fails("key list --page two", 2, /--page/);
  await cli.fails("grant add 5 tokens", 2, /--key, --user/);
  await caller.fails("key create", 4, /role admin/);
  await cli.fails("status --api-key sk-wrong", 4, /key/);
  await cli.fails("key show nobody", 5, /alias 'nobody'/);
  await cli.fails("key update ada --limit usd/day=none", 5, /no limit on usd\/day/);
  await weir.stop();
  await cli.fails("status", 3, /no answer from http.*weir serve/s);
});

test("a data directory gives the address and the key, and its key goes nowhere else", async (t) => {
  const weir = await startWeir(t);
  const { weir: other } = await setup(t);
  const env = { WEIR_DATA_DIR: weir.dataDir };

  const found = await runWeir(["status"], env);
  const elsewhere = await runWeir(["status", "--url", other.url], env);

  assert.equal(found.exit, 0, found.output);
  assert.match(found.stdout, /^demo +demo\/demo +healthy/m);
  assert.equal(elsewhere.exit, 4);
  assert.match(elsewhere.stderr, /no key for/);
  assert.equal((await runWeir(["status", "--url", `${weir.url}/v1/`], env)).exit, 0);
});

test("status shows queues, shedding and failing deployments, and then exits with 1", async (t) => {
  const { weir, provider, cli } = await setupCli(t, (mock) => ({
    model_list: [deployment(mock, MODEL, { max_parallel_requests: 1 }), deployment(mock, "broken")],
    router_settings: { num_retries: 0, allowed_fails: 1 },
    overload: { max_in_flight: 10, shed_low_above: 30 },
  }));
  const open = [1, 2, 3].map(() => weir.beginChat(weir.masterKey, { mock: { hold: true } }));
  await until(async () => ok(await weir.get("/load")).queues[0]?.waiting === 2);

  const busy = await cli.run("status");
  assert.equal(busy.exit, 1);
  assert.match(busy.stdout, /3 in flight.*Shedding +low\nWaiting +2 for production-chat/s);

  for (const _ of open) {
    await provider.untilHeld(1);
    provider.release();
  }
  await Promise.all(open.map((call) => call.done));
  await serial(2, () => weir.chat(weir.masterKey, { model: "broken", mock: { status: 500 } }));
  const failing = await cli.run("status");
  assert.equal(failing.exit, 1);
  assert.match(failing.stdout, /3 served, 2 failed.*\nbroken +openai\/gpt-4o-mini +failing/s);

  assertServed(await weir.chat(weir.masterKey, { model: "broken" }));
  await until(async () => (await cli.run("status")).exit === 0);
});

test("names cannot steer a terminal or forge a row, and JSON keeps them whole", async (t) => {
  const { weir, cli } = await setupCli(t);
  const alias = "a\u001b]0;owned\u0007\r\nroot\u009b2J\u202e";
  await weir.makeKey({ key_alias: alias, user_id: "日本語" });
  await weir.makeKey({ key_alias: "b", user_id: "abcdef" });

  const table = await cli.text("key list");
  const json = await cli.text("key list --json");
  const { stderr } = await cli.run("plan show", alias);

  assert.doesNotMatch((table + json + stderr).replaceAll("\n", ""), /[\p{Cc}\u202e]/u);
  assert.equal(table.trimEnd().split("\n").length, 3);
  assert.match(table, /abcdef {2}-.*日本語 {2}-/s);
  assert.ok(JSON.parse(json).keys.some((row) => row.key_alias === alias));
});

test("every command has help", async () => {
  const check = async (words) => {
    const { exit, stdout } = await runWeir([...words, "--help"]);
    assert.equal(exit, 0);
    const listed = stdout.split("Subcommands:\n")[1]?.split("\n\n")[0] ?? "";
    for (const [, name, summary] of listed.matchAll(/^ {2}(\S+) *(.*)/gm)) {
      assert.ok(summary, `${words} ${name} has no summary`);
      await check([...words, name]);
    }
  };
  await check([]);
});
