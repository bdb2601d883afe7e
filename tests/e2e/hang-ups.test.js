import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertHas,
  assertServed,
  chatBody,
  deployment,
  MODEL,
  NOON,
  parallel,
  promptOf,
  serial,
  setup,
  until,
} from "./support/index.ts";

const limits = [
  { unit: "tokens", per: "day", limit: 100_000_000 },
  { unit: "tokens", per: "minute", limit: 10_000_000 },
  { unit: "requests", per: "day", limit: 10_000 },
  { unit: "concurrent", limit: 200 },
];

test("a hang-up at each event gives one entry, for the input and the output seen", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON });
  // The role, five tokens, the finish and the usage; [DONE] is never sent.
  const outputAfter = [0, 0, 1, 2, 3, 4, 5, 5, 5];

  for (const [hold, output] of outputAfter.entries()) {
    const key = await weir.makeKey({ limits });
    const stream_options = { include_usage: true };
    const call = weir.beginChat(key, {
      stream: true,
      stream_options,
      mock: { hold, outputTokens: 5 },
    });
    await provider.untilHeld(1);
    await call.untilEvents(hold);
    call.hangUp();

    await until(() => provider.cancelled === hold + 1);
    const rows = await weir.untilLogged(key, 1);
    assert.deepEqual(
      rows.map((row) => [hold, row.prompt_tokens, row.completion_tokens]),
      [[hold, 10, output]],
    );
    assertHas(await weir.limit(key, { unit: "tokens", per: "day" }), {
      used: 10 + output,
      held: 0,
    });
    assert.equal((await weir.limit(key, { unit: "requests" })).used, 1);
  }
});

test("streams with over 64 MB of prompts free the rest, and still pay for them", async (t) => {
  const { weir, provider } = await setup(t);
  const key = await weir.makeKey();
  const fields = { stream: true, extra: "x".repeat(10_000_000), mock: { hold: 2 } };
  const calls = await serial(10, async (index) => {
    const call = weir.beginChat(key, { ...fields, messages: promptOf(500 + index) });
    await call.untilEvents(2);
    return call;
  });
  const { text } = await weir.get("/metrics");
  const buffered = Number(/^weir_buffered_bytes (\S+)$/m.exec(text)?.[1]);
  assert.equal(Math.round(buffered / 10_000_000), 6);

  for (const call of calls.slice(0, -1)) call.hangUp();
  await until(() => provider.cancelled === 9);
  provider.release();
  assert.equal((await calls[9].done).events.at(-1), "[DONE]");

  const inputs = (await weir.untilLogged(key, 10)).map((row) => row.prompt_tokens);
  assert.deepEqual(inputs.sort(), [500, 501, 502, 503, 504, 505, 506, 507, 508, 509]);
});

test("a hang-up before a plain reply cancels the provider and pays for the input", async (t) => {
  const { weir, provider } = await setup(t);
  const key = await weir.makeKey({ max_parallel_requests: 1 });
  const call = weir.beginChat(key, { messages: promptOf(500), mock: { hold: true } });
  await provider.untilHeld(1);

  call.hangUp();

  await until(() => provider.cancelled === 1);
  assertHas((await weir.untilLogged(key, 1))[0], { prompt_tokens: 500, completion_tokens: 0 });
  assertServed(await weir.chat(key));
});

test("the official client's abort frees the key's only slot", async (t) => {
  const { weir } = await setup(t);
  const key = await weir.makeKey({ max_parallel_requests: 1 });
  const body = chatBody({ stream: true, mock: { hold: 3 } });

  for await (const chunk of await weir.openai(key).chat.completions.create(body)) {
    if (chunk.choices[0].delta.content) break;
  }

  await weir.untilLogged(key, 1);
  assertServed(await weir.chat(key));
});

test("after 1,000 cancels, timeouts and resets, nothing is held", async (t) => {
  const config = (provider) => ({
    model_list: [deployment(provider, MODEL), deployment(provider, "impatient", { timeout: 0.05 })],
    router_settings: { disable_cooldowns: true },
  });
  const { weir, provider } = await setup(t, { now: NOON, config });
  const key = await weir.makeKey({ limits });
  const leave = async (how) => {
    const call = weir.beginChat(key, { stream: true, mock: { hold: 2 } });
    await call.untilEvents(2);
    call[how]();
  };
  const mishaps = [
    () => leave("hangUp"),
    () => leave("reset"),
    () => weir.chat(key, { model: "impatient", mock: { fault: "silence" } }),
    () => weir.chat(key, { stream: true, mock: { fault: "cut", faultAfter: 2 } }),
    () => weir.chat(key, { mock: { fault: "cut", faultAfter: 0 } }),
  ];

  await parallel(50, () => serial(20, (index) => mishaps[index % mishaps.length]()));

  assert.equal((await weir.untilLogged(key, 1000)).length, 1000);
  await until(() => provider.active === 0);
  for (const row of (await weir.usage(key)).limits) assert.equal(row.held, 0, JSON.stringify(row));
  assertHas(await weir.limit(key, { unit: "concurrent" }), { used: 0, remaining: 200 });
  assert.equal((await weir.limit(key, { unit: "tokens", per: "day" })).used, 400 * 11);
});
