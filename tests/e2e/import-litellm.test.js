import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertOutOfQuota,
  assertRateLimited,
  assertServed,
  MODEL,
  NOON,
  ok,
  runWeir,
  scratchDir,
  setup,
  until,
} from "./support/index.ts";
import { DATABASE_PASSWORD, newDatabase, sql } from "./support/postgres.ts";
import { sharedRedisUrl } from "./support/redis.ts";

const TABLES = readFileSync(new URL("support/litellm.sql", import.meta.url), "utf8");
const MONTHLY = { budget_duration: "30d", budget_reset_at: "2027-02-01" };
const hash = (secret) => createHash("sha256").update(secret).digest("hex");
const keyRow = (alias, columns) => ({ token: hash(`sk-${alias}`), key_alias: alias, ...columns });

function insert(url, tables) {
  const statements = Object.entries(tables).flatMap(([table, rows]) =>
    rows.map((row) => {
      const [name, columns] = [`public."LiteLLM_${table}"`, Object.keys(row).join()];
      const record = `jsonb_populate_record(NULL::${name}, $$${JSON.stringify(row)}$$)`;
      return `INSERT INTO ${name} (${columns}) SELECT ${columns} FROM ${record};`;
    }),
  );
  sql(url, statements.join("\n"));
}

async function litellmWith(tables) {
  const url = await newDatabase();
  sql(url, TABLES);
  insert(url, tables);
  return url;
}

/** A gateway, and a way to import into it. It is stopped meanwhile. */
async function setupImport(t, tables, config) {
  const url = await litellmWith(tables);
  const { weir, clock } = await setup(t, { now: NOON, config });
  const run = async (...more) => {
    await weir.stop();
    const where = ["--config", weir.configFile, "--data-dir", weir.dataDir, "--json"];
    const args = ["import", "litellm", "--from", url, ...where, ...more];
    const { exit, stdout, output } = await runWeir(args, weir.environment);
    assert.ok(stdout, output);
    await weir.start();
    return { exit, ...JSON.parse(stdout) };
  };
  const keyInfo = async (alias) => ok(await weir.get(`/key/info?key=sk-${alias}`)).info;
  return { url, weir, clock, run, keyInfo };
}

test("existing keys keep working, under their limits and with this period's spend", async (t) => {
  const members_with_roles = [{ role: "admin", user_id: "ada", user_email: null }];
  const { weir, clock, run, keyInfo } = await setupImport(
    t,
    {
      BudgetTable: [{ budget_id: "small", max_budget: 2, ...MONTHLY }],
      UserTable: [
        { user_id: "ada", user_email: "a@example.com", password: "x", spend: 70, max_budget: 100 },
        { user_id: "twin", user_email: "a@example.com", user_role: "org_admin" },
      ],
      TeamTable: [{ team_id: "red", members_with_roles, spend: 9.5, max_budget: 50, ...MONTHLY }],
      VerificationToken: [
        keyRow("app", { user_id: "ada", team_id: "red", spend: 1.25, max_budget: 5, ...MONTHLY }),
        keyRow("spent", { spend: 5, max_budget: 5, ...MONTHLY }),
        keyRow("stale", { spend: 5, max_budget: 5, ...MONTHLY, budget_reset_at: "2027-01-01" }),
        keyRow("slow", { metadata: { model_rpm_limit: { [MODEL]: 1 }, owner: "Zoë" } }),
        keyRow("narrow", { models: ["other"], key_name: "sk-...rrow" }),
        keyRow("manager", { allowed_routes: ["management_routes"] }),
        keyRow("blocked", { blocked: true }),
        keyRow("expired", { expires: "2027-01-13T11:00:00" }),
        keyRow("login", { team_id: "litellm-dashboard" }),
      ],
      EndUserTable: [
        { user_id: "capped", budget_id: "small", spend: 2 },
        { user_id: "banned", blocked: true },
        { user_id: "seen", spend: 0.1 },
      ],
    },
    {
      limits: [{ unit: "usd", per: "month", limit: 1 }],
      litellm_settings: { default_key_generate_params: { rpm_limit: 1 } },
    },
  );

  const { exit, counts, remarks } = await run();

  assert.equal(exit, 0);
  assertHas(counts.key, { created: 8, spend: 6.25 });
  assert.deepEqual(new Set(remarks.map((remark) => remark.account)), new Set(["user twin"]));
  assertHas(await keyInfo("app"), { spend: 1.25, user_id: "ada", team_id: "red", rpm_limit: null });
  assertHas(await keyInfo("narrow"), { key_name: "sk-...rrow" });
  assert.deepEqual((await keyInfo("slow")).metadata, { owner: "Zoë" });
  const used = async (scope) => (await weir.limit("sk-app", { scope })).used;
  assert.deepEqual([await used("user"), await used("team")], [70, 9.5]);
  const logs = ok(await weir.get("/spend/logs?team_id=red"));
  assertHas(
    logs.find((row) => row.outcome === "imported"),
    { spend: 9.5, api_key: null },
  );
  const { team_info } = ok(await weir.get("/team/info?team_id=red"));
  assertHas(team_info.members_with_roles[0], { user_id: "ada", role: "admin" });
  for (const alias of ["app", "stale", "slow"]) assertServed(await weir.chat(`sk-${alias}`));
  assertRateLimited(await weir.chat("sk-slow"));
  assertOutOfQuota(await weir.chat("sk-spent"));
  for (const alias of ["narrow", "manager"]) assertError(await weir.chat(`sk-${alias}`), 403);
  for (const alias of ["blocked", "expired", "login"])
    assertError(await weir.chat(`sk-${alias}`), 401);
  assertOutOfQuota(await weir.chat("sk-app", { user: "capped" }));
  for (const key of ["sk-app", "sk-stale"]) {
    assertError(await weir.chat(key, { user: "banned" }), 403);
    assertServed(await weir.chat(key, { user: "seen" }));
  }
  clock.advance(20 * 86_400_000);
  assertServed(await weir.chat("sk-spent"));
});

test("a repeat applies only what changed in LiteLLM, and a dry run applies nothing", async (t) => {
  const keys = ["busy", "edited", "revoked", "deleted-here", "rotated-here"];
  const { url, weir, run, keyInfo } = await setupImport(t, {
    VerificationToken: keys.map((alias) =>
      keyRow(alias, { spend: 1, max_budget: 9, rpm_limit: 5 }),
    ),
  });
  const rehearsed = await run("--dry-run");
  assertError(await weir.chat("sk-busy"), 401);
  assert.deepEqual((await run()).counts, rehearsed.counts);
  assertHas((await run()).counts.key, { created: 0, updated: 0, unchanged: 5, spend: 0 });
  ok(await weir.post("/key/update", { key: "sk-edited", tpm_limit: 777, max_budget: 20 }));
  ok(await weir.post("/key/delete", { keys: ["sk-deleted-here"] }));
  ok(await weir.post("/key/regenerate", { key: "sk-rotated-here" }));
  sql(
    url,
    `UPDATE public."LiteLLM_VerificationToken" SET rpm_limit = NULL WHERE key_alias <> 'busy';
     UPDATE public."LiteLLM_VerificationToken" SET spend = 1.5 WHERE key_alias = 'busy';
     DELETE FROM public."LiteLLM_VerificationToken" WHERE key_alias = 'revoked'`,
  );

  const foreseen = await run("--dry-run");
  assertHas(await keyInfo("busy"), { spend: 1 });
  const { counts } = await run();

  assert.deepEqual(counts, foreseen.counts);
  assertHas(counts.key, { created: 0, deleted: 1, spend: 0.5 });
  assertHas(await keyInfo("busy"), { spend: 1.5, rpm_limit: 5 });
  assertHas(await keyInfo("edited"), { rpm_limit: null, tpm_limit: 777, max_budget: 20 });
  for (const alias of keys.slice(2)) assertError(await weir.chat(`sk-${alias}`), 401);
});

test("a restriction that weir cannot enforce blocks its account until it is named", async (t) => {
  const restricted = {
    allowed_routes: { allowed_routes: ["/embeddings"] },
    guardrails: { metadata: { guardrails: ["pii"] } },
    budget_duration: { max_budget: 1, budget_duration: "daily" },
    team_member_budget: { user_id: "ada", team_id: "red" },
    allowed_models: { budget_id: "scoped" },
    organization_id: { organization_id: "capped" },
    unknown_team_id: { team_id: "gone" },
    added_later: { added_later: 3 },
  };
  const { url, weir, run } = await setupImport(t, {
    BudgetTable: [
      { budget_id: "ten", max_budget: 10 },
      { budget_id: "none" },
      { budget_id: "scoped", allowed_models: ["a"] },
    ],
    OrganizationTable: [
      { organization_id: "capped", budget_id: "ten" },
      { organization_id: "open", budget_id: "none" },
    ],
    TeamTable: [{ team_id: "red", organization_id: "open" }],
    TeamMembership: [{ user_id: "ada", team_id: "red", budget_id: "ten" }],
    TagTable: [{ tag_name: "batch", budget_id: "ten" }],
  });
  sql(url, `ALTER TABLE public."LiteLLM_VerificationToken" ADD added_later int`);
  const rows = Object.entries(restricted).map(([name, columns]) => keyRow(name, columns));
  insert(url, { VerificationToken: [...rows, keyRow("free", { team_id: "red" })] });

  const { exit, remarks } = await run();

  assert.equal(exit, 1);
  assert.match(remarks[0].text, /1 tags have a budget/);
  assertServed(await weir.chat("sk-free"));
  for (const name of Object.keys(restricted)) {
    const remark = remarks.find(({ account }) => account === `key ${name}`);
    assertHas(remark, { kind: "blocked", restrictions: [name] });
    assertError(await weir.chat(`sk-${name}`), 401);
  }
  const again = await run(...Object.keys(restricted).flatMap((name) => ["--ignore", name]));
  assert.equal(again.exit, 0);
  for (const name of Object.keys(restricted)) assertServed(await weir.chat(`sk-${name}`));
});

test("it needs only to read the source, and says what is wrong without the password", async () => {
  const url = await litellmWith({
    VerificationToken: [keyRow("app"), { token: "sk-in-the-clear" }],
  });
  const dataDir = join(scratchDir(), "data");
  const run = (from, ...more) =>
    runWeir(["import", "litellm", "--from", from, "--data-dir", dataDir, ...more]);
  const readOnly = `${url}?options=-c%20default_transaction_read_only%3Don&schema=public`;

  const rehearsed = await run(readOnly, "--dry-run");
  assert.ok(!existsSync(dataDir));
  const wrong = [
    await run(url.replace(DATABASE_PASSWORD, "wrong-secret")),
    await run(`${url}?schema=x`),
  ];
  const done = await run(readOnly);

  assert.equal(done.stdout, rehearsed.stdout);
  assert.match(done.stdout, /keys +1 +0 +0 +0/);
  assert.match(done.stdout, /Not imported .* not a SHA-256 hash/);
  assert.match(wrong[0].stderr, /cannot read LiteLLM's database: .*password authentication failed/);
  assert.match(wrong[1].stderr, /the schema x has no table LiteLLM_VerificationToken/);
  for (const { output } of [done, ...wrong]) assert.doesNotMatch(output, /-secret|in-the-clear/);
});

test("with LiteLLM's own database_url, weir's tables go beside LiteLLM's", async (t) => {
  const database_url = await litellmWith({
    VerificationToken: [keyRow("app", { spend: 1, max_budget: 3 })],
  });
  const theirs = () => sql(database_url, `TABLE public."LiteLLM_VerificationToken"`);
  const before = theirs();
  const { weir } = await setup(t, { config: { general_settings: { database_url } } });
  await weir.stop();

  const run = await runWeir(["import", "litellm", "--config", weir.configFile], weir.environment);

  assert.equal(run.exit, 0, run.output);
  await weir.start();
  assertHas(await weir.limit("sk-app"), { used: 1, limit: 3 });
  assert.equal(theirs(), before);
});

test("a cluster that is serving gets the keys, and counts their spend", async (t) => {
  const DATABASE_URL = await litellmWith({
    VerificationToken: [keyRow("app", { spend: 1, max_budget: 3 })],
  });
  const { weir } = await setup(t, { env: { DATABASE_URL, REDIS_URL: await sharedRedisUrl() } });
  const importAndSee = async (used) => {
    const where = ["--config", weir.configFile, "--data-dir", weir.dataDir];
    const run = await runWeir(["import", "litellm", ...where], weir.environment);
    assert.equal(run.exit, 0, run.output);
    const shown = async () => (await weir.get("/v1/usage", "sk-app")).body.limits?.[0].used;
    await until(async () => (await shown()) === used, `${used} is used`);
  };

  await importAndSee(1);
  sql(DATABASE_URL, `UPDATE public."LiteLLM_VerificationToken" SET spend = 3`);
  await importAndSee(3);

  assertOutOfQuota(await weir.chat("sk-app"));
});
