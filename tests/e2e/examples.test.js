import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { promisify } from "node:util";
import { withRetries } from "../../examples/retry.ts";
import {
  assertBetween,
  assertHas,
  assertServed,
  FakeClock,
  MASTER_KEY,
  NOON,
  PATIENCE_MS,
  PROVIDER_KEY,
  runWeir,
  serial,
  startReceiver,
  startWeir,
  until,
  writeConfig,
} from "./support/index.ts";
import { callerOf, ROUTES, ScriptedProvider, setupProtocols, wire } from "./support/protocols.ts";

const read = (path) => readFileSync(path, "utf8");
const PAGE = read("docs/developers.md");

function run(command, args, env) {
  const options = { env: { PATH: process.env.PATH, ...env }, timeout: PATIENCE_MS };
  return promisify(execFile)(command, args, options);
}

function ask(weir, key) {
  const env = { OPENAI_BASE_URL: `${weir.url}/v1`, OPENAI_API_KEY: key };
  return run(process.execPath, ["--import", "tsx", "examples/ask.ts", "Hello"], env);
}

const keysFor = ({ url, origin }) => ({
  OPENAI_API_KEY: PROVIDER_KEY,
  OPENAI_API_BASE: url,
  ANTHROPIC_API_KEY: PROVIDER_KEY,
  ANTHROPIC_API_BASE: origin,
});

/** A reply of gpt-4o, whose output is $10 a million tokens. */
function costingDollars(dollars) {
  const usage = { input_tokens: 0, output_tokens: dollars * 100_000 };
  return { body: wire.responses.whole({ usage }) };
}

test("the developers' page shows each example as it is", () => {
  for (const name of readdirSync("examples")) {
    assert.ok(PAGE.includes(`\n${read(`examples/${name}`)}\`\`\`\n`), name);
  }
});

test("the protocols page's config has no problems", async () => {
  const config = /```yaml\n(.*?)```/s.exec(read("docs/protocols.md"))[1];

  const check = await runWeir(["check", writeConfig(config)], { OPENAI_API_KEY: PROVIDER_KEY });

  assert.equal(check.exit, 0, check.output);
  assert.doesNotMatch(check.output, /warning:/);
});

test("the one-line budget guard warns at 80% and then stops the example program", async (t) => {
  const provider = await ScriptedProvider.start(t);
  const args = /^weir serve (.*)$/m.exec(PAGE)[1].split(" ");
  const weir = await startWeir(t, { args, env: keysFor(provider), clock: new FakeClock(NOON) });
  const key = await weir.printed(/^Caller key: (\S+)/m);

  provider.next(costingDollars(16));
  const { stdout, stderr } = await ask(weir, key);
  assert.equal(stdout, `${wire.TEXT}\n`);
  assert.match(stderr, /^cost: \$16\nbudget: .*unit=usd; per=day; used=80%/m);
  await weir.printed(/80%/);

  provider.next(costingDollars(4));
  assertServed(await callerOf(weir, key).call("responses", { model: "gpt-4o" }));
  await assert.rejects(ask(weir, key), /insufficient_quota/);
  assert.equal(provider.requests.length, 2);
});

test("the example config alerts Slack, and the example key has its controls", async (t) => {
  const [provider, slack] = [await ScriptedProvider.start(t), await startReceiver(t)];
  const env = { ...keysFor(provider), SLACK_WEBHOOK_URL: slack.url, WEIR_MASTER_KEY: MASTER_KEY };
  const config = read("examples/budget-guard.yaml");
  const weir = await startWeir(t, { config, env, clock: new FakeClock(NOON) });
  const made = await run("sh", ["examples/make-key.sh"], { ...env, WEIR_URL: weir.url });
  const { call } = callerOf(weir, JSON.parse(made.stdout).key);

  const turn = (role) => ({ role, content: wire.TEXT.repeat(1000) });
  const messages = Array.from({ length: 21 }, (_, index) => turn(index % 2 ? "assistant" : "user"));
  const { headers } = await call("messages", {
    model: "claude-opus-5",
    max_tokens: 9000,
    messages,
  });
  assertHas(headers, { "x-weir-output-cap": "8000", "x-weir-cache": "markers" });
  assert.ok(headers["x-weir-trimmed"]);

  provider.next(costingDollars(16));
  assertHas((await call("responses", { model: "gpt-4o" })).headers, {
    "x-weir-output-cap": "1000",
  });
  await until(() => slack.received.some(({ text }) => /80%/.test(JSON.parse(text).text)));
});

/** Runs withRetries with pauses that only move weir's clock. */
async function setupRetries(t, key) {
  const gateway = await setupProtocols(t, { key });
  const { responses } = gateway.weir.openai(gateway.key);
  const pauses = [];
  const pause = async (milliseconds) => {
    pauses.push(milliseconds);
    gateway.clock.advance(Math.ceil(milliseconds));
  };
  const attempt = (fields) =>
    withRetries(() => responses.create({ ...ROUTES.responses.body, ...fields }), pause);
  return { ...gateway, pauses, attempt };
}

test("the retry example backs off by a random share of a doubling bound, and gives up", async (t) => {
  const { provider, pauses, attempt } = await setupRetries(t, {});
  t.mock.method(Math, "random", () => 0.5);
  await serial(6, async () => provider.next({ status: 500, body: { error: { message: "Down" } } }));

  await assert.rejects(attempt(), { status: 500 });

  assert.deepEqual(pauses, [250, 500, 1000, 2000, 4000]);
});

test("the retry example waits out a rate, but not a spent quota or a bad request", async (t) => {
  const limits = [{ unit: "requests", per: "day", limit: 2 }];
  const { pauses, attempt } = await setupRetries(t, {
    limits: [...limits, { unit: "requests", per: "10s", limit: 1 }],
  });

  await serial(2, () => attempt());
  await assert.rejects(attempt(), { code: "insufficient_quota" });
  await assert.rejects(attempt({ model: "absent" }), { status: 404 });

  assert.equal(pauses.length, 1);
  assertBetween(pauses[0], 10_000, 12_000);
});
