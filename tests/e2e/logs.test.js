import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  assertHas,
  assertServed,
  deployment,
  MODEL,
  parallel,
  setup,
  until,
} from "./support/index.ts";
import { PROTOCOLS, setupProtocols } from "./support/protocols.ts";

const TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";
const traceparent = `00-${TRACE}-00f067aa0ba902b7-01`;
const NO_RETRIES = { router_settings: { num_retries: 0, allowed_fails: 1000 } };

const linesOf = (weir) =>
  weir.process.stderr
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
const lineAbout = (weir, reply) =>
  until(() => linesOf(weir).find((line) => line.request_id === reply.headers["x-request-id"]));

test("a failed attempt is logged with its ids and never the provider's words, and a success is not", async (t) => {
  const { weir } = await setup(t, { config: NO_RETRIES });
  const key = await weir.makeKey();
  assertServed(await weir.chat(key));
  await weir.chat(key, { mock: { status: 400 } });

  const mock = { status: 500, error: { message: "It choked on: my private prompt" } };
  const line = await lineAbout(weir, await weir.chat(key, { mock }, { traceparent }));

  const key_hash = createHash("sha256").update(key).digest("hex");
  assertHas(line, {
    level: "warning",
    trace_id: TRACE,
    key_hash,
    model: MODEL,
    provider_status: 500,
  });
  assert.ok(Date.parse(line.time) > 0);
  assert.deepEqual(linesOf(weir), [line]);
  assert.doesNotMatch(weir.process.stderr, /private/);
});

test("with log_calls every call has a line, which no name can break", async (t) => {
  const { weir } = await setup(t, {
    config: (mock) => ({
      server: { log_calls: true },
      model_list: [deployment(mock, "*", { model: "openai/*" })],
    }),
  });
  const key = await weir.makeKey({ rpm_limit: 1 });
  const model = 'x"}\n{"level":"error"';

  const served = await lineAbout(weir, await weir.chat(key, { model, stream: true }));
  const refused = await lineAbout(weir, await weir.chat(key));

  assertHas(served, { model, outcome: "success", input_tokens: 10, output_tokens: 10 });
  assertHas(refused, { code: "rate_limit_exceeded", status: 429 });
  assert.equal(linesOf(weir).length, 2);
  assert.ok(!weir.process.stderr.includes(key));
});

test("an outage cannot flood the log, and what is left out is counted", async (t) => {
  const { weir } = await setup(t, { config: NO_RETRIES, workers: 1 });
  let failures = 0;
  const fail = async () => {
    await weir.chat(weir.masterKey, { mock: { status: 500 } });
    failures++;
  };
  await parallel(200, fail);

  // What was left out is told with the next line, so one more failure has to be let through.
  await until(async () => {
    await fail();
    await sleep(100);
    return linesOf(weir).reduce((sum, line) => sum + 1 + (line.skipped ?? 0), 0) === failures;
  });
  assert.ok(linesOf(weir).length < failures);
});

test("a reload's problems are JSON too", async (t) => {
  const { weir } = await setup(t);

  weir.reload("plans: [unclosed");
  await weir.printed(/old one stays.*\n/);

  assert.match(linesOf(weir)[0].message, /config\.yaml:\d+/);
});

test("a trace passes upstream in every protocol, unless it is malformed", async (t) => {
  const { provider, call } = await setupProtocols(t);
  const seen = async (protocol, header) => {
    assertServed(await call(protocol, {}, { traceparent: header, tracestate: "a=1,b=2" }));
    return [provider.last.headers.traceparent, provider.last.headers.tracestate];
  };

  for (const protocol of PROTOCOLS) {
    assert.deepEqual(await seen(protocol, traceparent), [traceparent, "a=1,b=2"]);
  }
  const later = `${traceparent.replace("00", "01")}-more`;
  assert.deepEqual(await seen("chat", later), [later, "a=1,b=2"]);
  for (const bad of [
    "nonsense",
    `${traceparent}-more`,
    traceparent.toUpperCase(),
    traceparent.replace(TRACE, "0".repeat(32)),
  ]) {
    assert.deepEqual(await seen("chat", bad), [undefined, undefined]);
  }
});
