import assert from "node:assert/strict";
import { test } from "node:test";
import OpenAI from "openai";
import {
  assertBetween,
  assertError,
  assertHas,
  assertServed,
  deployment,
  MASTER_KEY,
  NO_HOLD_AFTER_KILL,
  ok,
  PRICES,
  parallel,
  serial,
  until,
} from "./support/index.ts";
import {
  assertCharge,
  callerOf,
  chargesOf,
  collect,
  eventsOf,
  ScriptedProvider,
  setupProtocols,
  wire,
} from "./support/protocols.ts";

const ONCE = [[700, 30]];
const BACKGROUND = { background: true, max_output_tokens: 5000 };

async function assertChargedOnce(weir, key, holds = { held: 0 }) {
  assert.deepEqual(await chargesOf(weir, key), ONCE);
  assertHas(await weir.limit(key), { used: 730, ...holds });
}

test("a stored response is fetched, replayed, listed and deleted at no charge", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);
  const { responses } = weir.openai(key);
  const { id } = ok(await call("responses"));

  assert.equal((await responses.retrieve(id)).usage.total_tokens, 730);
  const events = await collect(responses.retrieve(id, { stream: true, starting_after: 2 }));
  assert.deepEqual([events[0].sequence_number, events.at(-1).type], [3, "response.completed"]);
  assert.deepEqual(await collect(responses.inputItems.list(id, { limit: 5 })), []);
  assert.equal(provider.last.url, `/v1/responses/${id}/input_items?limit=5`);
  await responses.delete(id);

  assert.equal(provider.stored.size, 0);
  await assert.rejects(responses.retrieve(id), OpenAI.NotFoundError);
  await assertChargedOnce(weir, key);
});

test("to another key a response does not exist, restarts included", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);
  const ids = [
    ok(await call("responses")).id,
    eventsOf(await call("responses", { stream: true }))[0].response.id,
  ];
  const other = await weir.makeKey();
  await weir.restart("SIGKILL");

  for (const stranger of [other, MASTER_KEY]) {
    const { responses } = weir.openai(stranger);
    for (const id of [...ids, "resp_never"]) {
      const next = { model: "gpt", input: "Go on", previous_response_id: id };
      for (const attempt of [
        () => responses.retrieve(id),
        () => responses.delete(id),
        () => responses.cancel(id),
        () => responses.inputItems.list(id),
        () => responses.create(next),
        () => responses.inputTokens.count(next),
      ]) {
        await assert.rejects(async () => attempt(), OpenAI.NotFoundError);
      }
    }
  }

  assert.equal(provider.requests.length, 2);
  for (const id of ids) assertServed(await weir.get(`/v1/responses/${id}`, key));
});

test("an output item can be named by its id only by its key, and is then held", async (t) => {
  const { weir, provider, key, call, begin } = await setupProtocols(t);
  const usage = { input_tokens: 700, output_tokens: 5000 };
  provider.next({ events: wire.responses.events({ usage }) });
  const [{ id }] = eventsOf(await call("responses", { stream: true })).at(-1).response.output;
  const stranger = callerOf(weir, await weir.makeKey());
  const reference = { type: "item_reference", id };

  for (const item of [reference, { id }]) {
    assertError(await stranger.call("responses", { input: [item] }), 404, "not_found");
  }
  assertError(await call("responses", { input: Array(4097).fill(reference) }), 400);
  assert.equal(provider.requests.length, 1);

  provider.next({ holdAt: 0 });
  begin("responses", { input: [reference], max_output_tokens: 100 });
  await provider.untilHeld();
  assertBetween((await weir.limit(key)).held, 5100, 5300);
});

test("a Messages thread is continued only by its key", async (t) => {
  const { weir, call } = await setupProtocols(t);
  const { id } = ok(await call("messages", { thread: { type: "create" } }));
  const stranger = callerOf(weir, await weir.makeKey());
  const next = { thread: { type: "continue", previous_message_id: id } };

  assertError(await stranger.call("messages", next), 404);
  assertServed(await call("messages", next));
});

test("a response made with store: false is not remembered", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);
  const { id } = ok(await call("responses", { store: false }));

  assertError(await weir.get(`/v1/responses/${id}`, key), 404, "not_found");
  assert.equal(provider.requests.length, 1);
});

test("a chain of responses stays on the deployment that began it", async (t) => {
  const second = await ScriptedProvider.start(t);
  const models = (first) => [
    deployment(first, "gpt", PRICES),
    deployment(second, "gpt", PRICES),
    deployment({ url: `${first.origin}/elsewhere` }, "elsewhere", PRICES),
  ];
  const { weir, provider, key, call } = await setupProtocols(t, { models });
  let { id } = ok(await call("responses"));

  await serial(12, async () => {
    ({ id } = ok(await call("responses", { previous_response_id: id })));
    assertServed(await weir.get(`/v1/responses/${id}`, key));
  });

  assert.deepEqual([provider.requests.length, second.requests.length].sort(), [0, 25]);
  const moved = await call("responses", { model: "elsewhere", previous_response_id: id });
  assert.match(assertError(moved, 400), /stored with a deployment/);
});

test("the history behind previous_response_id is held as input", async (t) => {
  const { weir, provider, key, call, begin } = await setupProtocols(t);
  const usage = { input_tokens: 40_000, output_tokens: 2000 };
  provider.next({ body: wire.responses.whole({ usage }) });
  const { id } = ok(await call("responses"));

  provider.next({ holdAt: 0 });
  begin("responses", { previous_response_id: id, max_output_tokens: 100 });
  await provider.untilHeld();

  assertBetween((await weir.limit(key)).held, 42_100, 42_300);
});

test("what weir could not meter is refused by name", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);

  const conversation = await call("responses", { conversation: "conv_1" });
  assert.match(assertError(conversation, 501), /previous_response_id/);
  for (const path of ["/v1/messages/batches", "/v1/conversations"]) {
    assertError(await weir.post(path, { model: "gpt", input: "Hello" }, key), 501);
  }
  assert.deepEqual(provider.requests, []);
});

test("a background response is held while it runs, and charged once however it is polled", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);
  const { responses } = weir.openai(key);
  const { id } = ok(await call("responses", BACKGROUND));

  assert.equal((await responses.retrieve(id)).status, "queued");
  assertBetween((await weir.limit(key)).held, 5001, 5200);
  assert.deepEqual(await chargesOf(weir, key), []);
  await assert.rejects(responses.delete(id), OpenAI.ConflictError);

  provider.finish(id);
  await parallel(10, () => responses.retrieve(id));
  await assertChargedOnce(weir, key);
  await weir.restart("SIGKILL");
  assertServed(await weir.get(`/v1/responses/${id}`, key));
  await assertChargedOnce(weir, key);
});

test("a background response that nobody fetches is charged, to its session", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);

  provider.finish(ok(await call("responses", BACKGROUND, { "x-session-id": "night" })).id);

  const [row] = await weir.untilLogged(key, 1);
  assertCharge(row, [700, 30, 760]);
  assert.equal(row.session_id, "night");
  await assertChargedOnce(weir, key);
});

test("a background response that outlives the gateway is charged by the next", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);
  const { id } = ok(await call("responses", BACKGROUND));

  await weir.stop("SIGKILL");
  provider.finish(id);
  await weir.start();

  await weir.untilLogged(key, 1);
  assertServed(await weir.get(`/v1/responses/${id}`, key));
  await assertChargedOnce(weir, key, NO_HOLD_AFTER_KILL);
});

test("a cancelled background response pays for its input, and a failed one nothing", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);
  const { responses } = weir.openai(key);

  const { id } = ok(await call("responses", BACKGROUND));
  assert.equal((await responses.cancel(id)).status, "cancelled");
  await responses.cancel(id);
  assertCharge((await weir.spendLogs(key))[0], [7, 0, 7], true);

  const failing = ok(await call("responses", BACKGROUND));
  provider.finish(failing.id, {
    status: "failed",
    error: { code: "server_error", message: "No." },
  });
  assert.equal((await responses.retrieve(failing.id)).status, "failed");

  assert.equal((await weir.spendLogs(key)).length, 2);
  assertHas(await weir.limit(key), { used: 7, held: 0 });
});

test("a streamed background response is charged by the end of its stream", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);

  const { id } = eventsOf(await call("responses", { ...BACKGROUND, stream: true })).at(-1).response;

  await assertChargedOnce(weir, key);
  provider.finish(id);
  assertServed(await weir.get(`/v1/responses/${id}`, key));
  await assertChargedOnce(weir, key);
});

test("a background stream that is dropped and resumed is charged in full, once", async (t) => {
  const { weir, provider, key, begin } = await setupProtocols(t);
  provider.next({ holdAt: 4 });
  const stream = begin("responses", { ...BACKGROUND, stream: true });
  await until(() => eventsOf(stream).length === 4);
  stream.hangUp();

  const { id } = eventsOf(stream)[0].response;
  const rest = weir.openai(key).responses.retrieve(id, { stream: true, starting_after: 3 });

  assert.equal((await collect(rest)).at(-1).type, "response.completed");
  await assertChargedOnce(weir, key);
});
