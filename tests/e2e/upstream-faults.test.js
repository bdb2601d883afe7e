import assert from "node:assert/strict";
import { test } from "node:test";
import { assertError, ok, PROVIDER_KEY, serial } from "./support/index.ts";
import { eventsOf, ROUTES, setupProtocols, usualModels, wire } from "./support/protocols.ts";

test("a 400 about the operator's key or spending is a 502", async (t) => {
  const { provider, call } = await setupProtocols(t);

  for (const error of [
    { message: "You have reached your specified API usage limits." },
    { message: "API key not valid.", details: [{ reason: "API_KEY_INVALID" }] },
    { message: `Incorrect API key provided: ${PROVIDER_KEY.slice(0, 6)}***.` },
  ]) {
    provider.next({ status: 400, body: { error } });
    assert.match(assertError(await call("chat"), 502), /Your key is fine/);
  }
});

for (const [status, error] of [
  [400, { message: "Your credit balance is too low: Extra inputs are not permitted" }],
  [403, { message: "Your input was flagged.", metadata: { flagged_input: "Hello" } }],
  [429, { message: "Request too large for gpt-4o on tokens per min (TPM)." }],
]) {
  test(`a ${status} that one caller's request caused is passed on, and holds up nobody`, async (t) => {
    const config = { router_settings: { num_retries: 2 } };
    const { provider, call } = await setupProtocols(t, { config });

    await serial(25, async () => {
      provider.next({ status, body: { error } });
      assertError(await call("chat"), status);
    });
    ok(await call("chat"));
  });
}

test("a web page in place of a stream is a 502", async (t) => {
  const { provider, call } = await setupProtocols(t);
  provider.next({ headers: { "content-type": "text/html" }, body: "<p>Sign in\n\n</p>" });

  assertError(await call("chat", { stream: true }), 502);
});

test("an empty account that a stream reports is not passed off as the caller's quota", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);
  const error = { type: "insufficient_quota", code: "insufficient_quota", message: "Pay up." };
  const response = { ...wire.responses.running("resp_1", "failed"), error };

  for (const [protocol, failure] of [
    ["responses", wire.namedEvent("error", { error })],
    ["responses", wire.namedEvent("response.failed", { response })],
    ["chat", wire.dataEvent({ error })],
    ["chat", wire.dataEvent({ error: { code: 402, message: "Insufficient credits" } })],
  ]) {
    provider.next({ events: [wire[protocol].events()[0], failure] });
    const reply = await call(protocol, { stream: true });
    assert.doesNotMatch(reply.text, /insufficient_quota/);
    assert.match(JSON.stringify(eventsOf(reply).at(-1)), /Your key is fine/);
  }
  assert.equal((await weir.limit(key)).used, 0);
});

test("tokens are counted by another deployment when the first fails", async (t) => {
  const models = (provider) => [
    ...usualModels(provider),
    ...usualModels(provider, { api_key: "sk-second-account", order: 1 }),
  ];
  const { weir, provider, key } = await setupProtocols(t, { models });
  const count = () => weir.post("/v1/messages/count_tokens", ROUTES.messages.body, key);

  provider.next({ status: 529, body: { error: { message: "Overloaded" } } });
  assert.deepEqual(ok(await count()), { input_tokens: 700 });
  assert.equal(provider.last.headers["x-api-key"], "sk-second-account");

  provider.next({ status: 400, body: { error: { message: "No such role." } } });
  assertError(await count(), 400);
  assert.equal(provider.requests.length, 3);
});
