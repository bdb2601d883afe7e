import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { assertBetween, assertHas, assertServed } from "./support/index.ts";
import { PROTOCOLS, rowOf, STREAMING, setupProtocols, wire } from "./support/protocols.ts";

function assertBadGateway(protocol, reply, wording) {
  assert.equal(reply.status, 502, `${protocol}: ${reply.text}`);
  assert.equal(reply.body.error.type, protocol === "messages" ? "api_error" : "server_error");
  assert.match(reply.body.error.message, wording);
}

test("a 200 that is not the protocol's JSON is a free 502", async (t) => {
  const config = { router_settings: { num_retries: 0, disable_cooldowns: true } };
  const { weir, provider, key, call } = await setupProtocols(t, { config });

  for (const protocol of PROTOCOLS) {
    const half = JSON.stringify(wire[protocol].whole()).slice(0, -9);
    const deep = `{"usage":${"[".repeat(100_000)}`;
    for (const body of [
      "<html>Sign in</html>",
      "",
      "[]",
      "{}",
      half,
      deep,
      Buffer.from([255, 0]),
    ]) {
      provider.next({ body });
      assertBadGateway(protocol, await call(protocol), /provider/);
    }
  }
  assertHas(await weir.limit(key), { used: 0, held: 0 });
});

test("an error inside a 200 is a free 502 that quotes it", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);

  for (const protocol of PROTOCOLS) {
    provider.next({ body: { error: { code: 502, message: "No route to the model" } } });
    assertBadGateway(protocol, await call(protocol), /No route to the model/);
  }
  assertHas(await weir.limit(key), { used: 0, held: 0 });
});

test("a reply compressed against weir's wish is a free 502 that says so", async (t) => {
  const { weir, provider, key, call } = await setupProtocols(t);
  const headers = { "content-encoding": "gzip" };

  for (const protocol of PROTOCOLS) {
    provider.next({ headers, body: gzipSync(JSON.stringify(wire[protocol].whole())) });
    const reply = await call(protocol, {}, { "accept-encoding": "gzip" });
    assertBadGateway(protocol, reply, /compressed/);
    assert.equal(provider.last.headers["accept-encoding"], "identity");
  }
  for (const protocol of STREAMING) {
    provider.next({ headers, events: [gzipSync(wire[protocol].events().join(""))] });
    assertBadGateway(protocol, await call(protocol, { stream: true }), /compressed/);
  }
  assertHas(await weir.limit(key), { used: 0, held: 0 });
});

test("absent or absurd usage gives an estimated charge", async (t) => {
  const { weir, provider, call } = await setupProtocols(t);

  for (const protocol of PROTOCOLS) {
    const names = Object.keys(wire[protocol].whole().usage);
    const all = (value) => Object.fromEntries(names.map((name) => [name, value]));
    for (const usage of [null, {}, all(0), all(-5), all(1e30), all(2 ** 53), all("many")]) {
      const replies = [{ body: wire[protocol].whole({ usage }) }];
      if (protocol !== "embeddings") replies.push({ events: wire[protocol].events({ usage }) });
      for (const scripted of replies) {
        provider.next(scripted);
        const reply = await call(protocol, scripted.events && { stream: true });
        assertServed(reply);

        const row = await rowOf(weir, reply);
        assert.equal(row.metadata.estimated, true, `${protocol}: ${reply.text}`);
        assertBetween(row.prompt_tokens, 1, 10);
        assert.equal(row.completion_tokens, protocol === "embeddings" ? 0 : wire.WORDS.length);
        assertBetween(row.spend, 1e-6, 18e-6);
      }
    }
  }
});

test("more cached tokens than input do not make a charge negative", async (t) => {
  const { weir, provider, call } = await setupProtocols(t);
  const details = { cached_tokens: 9000, cache_write_tokens: 9000 };
  const usage = { input_tokens: 700, output_tokens: 30, input_tokens_details: details };

  provider.next({ body: wire.responses.whole({ usage }) });

  assertHas(await rowOf(weir, await call("responses")), { total_tokens: 730, spend: 0.00013 });
});

test("an event that is unknown, or not JSON, does not spoil the charge", async (t) => {
  const { weir, provider, call } = await setupProtocols(t);

  for (const protocol of STREAMING) {
    const events = wire[protocol].events();
    events.splice(2, 0, wire.namedEvent("novelty", { size: 1 }), "data: {oops\n\n");
    provider.next({ events });

    assert.equal((await rowOf(weir, await call(protocol, { stream: true }))).total_tokens, 730);
  }
});
