import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertHas,
  PROVIDER_KEY,
  runWeir,
  scratchDir,
  startWeir,
  writeConfig,
} from "./support/index.ts";

const MODELS = `model_list:
  - model_name: chat
    litellm_params: {model: openai/gpt-4o-mini, api_base: "http://127.0.0.1:8000/v1", api_key: os.environ/KEY}
`;

const check = (yaml, env = { KEY: PROVIDER_KEY }) => runWeir(["check", writeConfig(yaml)], env);

test("a good file passes", async () => {
  const run = await check(`${MODELS}
limits: [{unit: usd, per: day, limit: 500}]
default_plans: {user: pro}
plans:
  pro:
    priority: normal
    timezone: Asia/Tokyo
    warn_at: [80, 95]
    limits:
      - {unit: requests, per: minute, limit: 60, algorithm: sliding_window}
      - {unit: concurrent, limit: 8}
      - {unit: usd, per: month, limit: 100}
overload: {max_in_flight: 10000, shed_low_above: 85, shed_normal_above: 95}
`);

  assertHas(run, { exit: 0, stderr: "" });
  assert.ok(!run.output.includes(PROVIDER_KEY));
});

test("all of a file's problems are listed at once, with lines and suggestions", async () => {
  const run = await check(`${MODELS}overload: {max_in_fligth: 10}
plans:
  pro:
    timezone: Asia/Tokio
    limits:
      - {unit: tokens, per: fortnight, limit: 5}
      - {unit: tokens, per: day, limit: -5}
default_plans: {key: gold}
`);

  assert.equal(run.exit, 1);
  for (const problem of [
    /:4:.*max_in_fligth.*max_in_flight/,
    /:7:.*timezone/,
    /:9:.*per/,
    /:10:.*limit/,
    /:11:.*default_plans/,
  ]) {
    assert.match(run.output, problem);
  }
});

test("an unknown LiteLLM setting is a warning", async () => {
  const run = await check(`${MODELS}litellm_settings: {colour_scheme: dark}\n`);

  assert.equal(run.exit, 0);
  assert.match(run.output, /colour_scheme/);
});

test("a setting whose loss could loosen access fails until it is in ignore_settings", async () => {
  const yaml = `${MODELS}general_settings: {custom_auth: auth.check}\n`;

  const run = await check(yaml);

  assert.equal(run.exit, 1);
  assert.match(run.output, /custom_auth.*ignore_settings/);
  assert.equal((await check(`${yaml}ignore_settings: [custom_auth]\n`)).exit, 0);
});

test("an unset master key variable, a missing file and broken YAML are each named", async () => {
  for (const [run, cause] of [
    [await check(`${MODELS}general_settings: {master_key: os.environ/UNSET_KEY}\n`), /UNSET_KEY/],
    [await runWeir(["check", `${scratchDir()}/absent.yaml`]), /absent\.yaml/],
    [await check("plans: [unclosed\n"), /config\.yaml:\d+/],
  ]) {
    assert.notEqual(run.exit, 0);
    assert.match(run.output, cause);
  }
});

test("serve does not start on a file that check refuses", async (t) => {
  await assert.rejects(
    startWeir(t, { config: "overload: {max_in_fligth: 10}\n" }),
    /weir ended \(1\).*max_in_fligth/s,
  );
});
