import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertBetween,
  assertError,
  assertHas,
  assertOutOfQuota,
  assertServed,
  chatBody,
  configFor,
  deployment,
  FakeClock,
  MINUTE,
  MODEL,
  NOON,
  PRICES,
  PROVIDER_KEY,
  runWeir,
  scratchDir,
  setup,
  startProvider,
  startWeir,
  writeConfig,
} from "./support/index.ts";

const DETAILED = {
  ...PRICES,
  cache_read_input_token_cost: 0.00000025,
  output_cost_per_reasoning_token: 0.000005,
};

const config = (provider) => ({
  model_list: [
    deployment(provider, MODEL, PRICES),
    deployment(provider, "detailed", DETAILED),
    deployment(provider, "unpriced", { model: "openai/unlisted" }),
    deployment(provider, "free", {
      model: "openai/unlisted",
      input_cost_per_token: 0,
      output_cost_per_token: 0,
    }),
    ...["gpt-4o", "gpt-5", "gpt-5.4"].map((name) =>
      deployment(provider, name, { model: `openai/${name}` }),
    ),
  ],
});

// List prices, in dollars a million tokens in, cached and out: gpt-4o 2.5, 1.25, 10; gpt-5 1.25,
// 0.125, 10, half on flex and double on priority; gpt-5.4 2.5, 0.25, 15, and 5, 0.5, 22.5 when long.
for (const [name, model, usage, dollars] of [
  ["the config's prices", MODEL, {}, 0.0012],
  ["list prices", "gpt-4o", {}, 0.0035],
  ["cached input, as part of the input", "gpt-4o", { cachedTokens: 800 }, 0.0025],
  ["reasoning, as part of the output", "gpt-5", { reasoningTokens: 80 }, 0.00225],
  [
    "the config's cached and reasoning prices",
    "detailed",
    { cachedTokens: 800, reasoningTokens: 80 },
    0.00084,
  ],
  ["the flex tier that the response names", "gpt-5", { serviceTier: "flex" }, 0.001125],
  ["the priority tier that the response names", "gpt-5", { serviceTier: "priority" }, 0.0045],
  ["the last short context", "gpt-5.4", { promptTokens: 272_000 }, 0.6815],
  ["a long context, all of it dearer", "gpt-5.4", { promptTokens: 272_001 }, 1.362255],
]) {
  test(`a call is charged for ${name}`, async (t) => {
    const behaviour = { promptTokens: 1000, outputTokens: 100, ...usage };
    const { weir } = await setup(t, { now: NOON, config, provider: { behaviour } });
    const key = await weir.makeKey({ max_budget: 100 });

    const reply = await weir.chat(key, { model });
    assertServed(await weir.chat(key, { model, stream: true }));

    assert.equal(Number(reply.headers["x-litellm-response-cost"]), dollars);
    assert.deepEqual(
      (await weir.spendLogs(key)).map((row) => row.spend),
      [dollars, dollars],
    );
    assertHas(await weir.limit(key), { unit: "usd", used: 2 * dollars, held: 0 });
  });
}

test("money is held at the dearest price that can apply", async (t) => {
  const { weir, provider } = await setup(t, {
    now: NOON,
    config,
    provider: { behaviour: { hold: true } },
  });

  for (const [service_tier, output] of [
    [undefined, 0.2],
    ["priority", 0.2],
    ["default", 0.1],
  ]) {
    const key = await weir.makeKey({ max_budget: 100 });
    const call = weir.beginChat(key, {
      model: "gpt-5",
      max_completion_tokens: 10_000,
      service_tier,
    });
    await provider.untilHeld(1);
    assertBetween((await weir.limit(key)).held, output, output + 0.001);
    provider.release();
    await call.done;
  }
});

test("a budget lowers the cap to what it can pay for, and is then spent", async (t) => {
  const { weir } = await setup(t, { now: NOON, provider: { behaviour: { outputTokens: 9999 } } });
  const key = await weir.makeKey({ max_budget: 0.001 });

  assert.equal((await weir.chat(key)).headers["x-weir-output-cap"], "495");

  assertHas(await weir.limit(key), { limit: 0.001, used: 0.001, remaining: 0 });
  assert.match(assertOutOfQuota(await weir.chat(key)), /\$0\.001\b/);
});

test("an entry keeps the price that applied when prices change", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ max_budget: 1 });
  assertServed(await weir.chat(key));

  await weir.stop();
  const dearer = deployment(provider, MODEL, { ...PRICES, output_cost_per_token: 0.000009 });
  writeConfig(configFor(provider, { model_list: [dearer] }), weir.configFile);
  await weir.start();
  assertServed(await weir.chat(key));

  assert.deepEqual((await weir.spendLogs(key)).map((row) => row.spend).sort(), [0.00003, 0.0001]);
  assert.equal((await weir.limit(key)).used, 0.00013);
});

test("a price file prices new models and replaces list prices", async (t) => {
  const model = (id) => ({
    id,
    match: { equals: id },
    prices: { input_mtok: 100, output_mtok: 200 },
  });
  const prices = [{ id: "openai", name: "OpenAI", models: [model("unlisted"), model("gpt-4o")] }];
  const price_file = writeConfig(JSON.stringify(prices), `${scratchDir()}/prices.json`);
  const { weir } = await setup(t, {
    now: NOON,
    config: (provider) => ({ ...config(provider), price_file }),
  });
  const key = await weir.makeKey({ max_budget: 100 });

  for (const [name, dollars] of [
    ["unpriced", 0.003],
    ["gpt-4o", 0.003],
    ["gpt-5", 0.0001125],
  ]) {
    const reply = await weir.chat(key, { model: name });
    assert.equal(Number(reply.headers["x-litellm-response-cost"]), dollars, name);
  }
});

test("an unpriced model is refused under a money limit, with the YAML to add", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON, config });
  const key = await weir.makeKey({ max_budget: 100 });

  const message = assertError(await weir.chat(key, { model: "unpriced" }), 400, "model_not_priced");

  for (const part of [/unpriced/, /input_cost_per_token: /, /output_cost_per_token: /])
    assert.match(message, part);
  assert.equal(provider.calls, 0);
  assertServed(await weir.chat(key, { model: "free" }));
  assertServed(await weir.chat(await weir.makeKey({ tpm_limit: 1000 }), { model: "unpriced" }));
});

test("--budget caps the whole gateway by the local day, with no config", async (t) => {
  const provider = await startProvider(t, { models: [{ id: "gpt-4o" }] });
  const clock = new FakeClock("2027-01-13T23:59:00+09:00");
  const weir = await startWeir(t, {
    args: ["--budget", "20/day"],
    env: { TZ: "Asia/Tokyo", OPENAI_API_KEY: PROVIDER_KEY, OPENAI_API_BASE: provider.url },
    clock,
  });
  const key = await weir.printed(/^Caller key: (\S+)/m);
  const baseURL = await weir.printed(/^export OPENAI_BASE_URL=(\S+)/m);
  const call = chatBody({ model: "gpt-4o", mock: { promptTokens: 7_999_960 } });

  await weir.openai(key, { baseURL }).chat.completions.create(call);

  assertHas(await weir.limit(key, { scope: "gateway" }), {
    unit: "usd",
    per: "day",
    limit: 20,
    used: 20,
    resets_at: "2027-01-13T15:00:00Z",
  });
  assertOutOfQuota(await weir.chat(key, call));
  assertOutOfQuota(await weir.chat(weir.masterKey, call));
  clock.advance(MINUTE);
  assertServed(await weir.chat(key, call));
});

test("a --budget that cannot be read stops start-up", async () => {
  for (const budget of ["twenty/day", "20/fortnight", "-1/day"]) {
    const run = await runWeir([
      "serve",
      "--port",
      "0",
      "--data-dir",
      scratchDir(),
      `--budget=${budget}`,
    ]);
    assert.equal(run.exit, 1);
    assert.match(run.stderr, /--budget/);
  }
});
