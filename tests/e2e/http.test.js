import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertServed,
  chatBody,
  MASTER_KEY,
  ok,
  requestHead,
  setup,
} from "./support/index.ts";

const CHAT = "POST /v1/chat/completions";
const AUTH = `Authorization: Bearer ${MASTER_KEY}`;
const BODY = JSON.stringify(chatBody());
const LENGTH = `Content-Length: ${BODY.length}`;

test("one connection serves requests in turn, pipelined or not", async (t) => {
  const { weir, provider } = await setup(t);
  const raw = await weir.connect();

  raw.write(requestHead(CHAT, AUTH, LENGTH) + BODY);
  assert.deepEqual(await raw.untilResponses(1), [200]);
  raw.write(
    requestHead(CHAT, AUTH, LENGTH) +
      BODY +
      requestHead("GET /nowhere", AUTH) +
      requestHead("GET /v1/models", AUTH, "Connection: close"),
  );

  await raw.untilClosed();
  assert.deepEqual(raw.statuses, [200, 200, 404, 200]);
  assert.equal(provider.calls, 2);
});

test("a chunked body is read whole, however it is cut", async (t) => {
  const { weir, provider } = await setup(t);
  const raw = await weir.connect();

  raw.write(requestHead(CHAT, AUTH, "Transfer-Encoding: chunked"));
  for (const piece of BODY.match(/.{1,11}/g)) {
    raw.write(`${piece.length.toString(16)};note=1\r\n${piece}\r\n`);
  }
  raw.write("0\r\nX-Trailer: 1\r\n\r\n");

  assert.deepEqual(await raw.untilResponses(1), [200]);
  assert.deepEqual(provider.last.body.messages, chatBody().messages);
});

test("Expect: 100-continue is answered before the body is sent", async (t) => {
  const { weir } = await setup(t);
  const raw = await weir.connect();

  raw.write(requestHead(CHAT, AUTH, LENGTH, "Expect: 100-continue"));
  assert.deepEqual(await raw.untilResponses(1), [100]);
  raw.write(BODY);
  assert.deepEqual(await raw.untilResponses(2), [100, 200]);
});

test("an unknown key is refused without being asked for its body", async (t) => {
  const { weir } = await setup(t);
  const raw = await weir.connect();

  raw.write(requestHead(CHAT, "Authorization: Bearer sk-unknown", LENGTH, "Expect: 100-continue"));

  assert.deepEqual(await raw.untilResponses(1), [401]);
});

test("the unread body of a refused request is not taken for the next request", async (t) => {
  const { weir } = await setup(t);
  const raw = await weir.connect();
  const body = requestHead("GET /health/liveliness");

  raw.write(requestHead(CHAT, `Content-Length: ${body.length}`) + body);
  raw.write(requestHead("GET /nowhere", AUTH, "Connection: close"));

  await raw.untilClosed();
  assert.equal(raw.statuses[0], 401);
  assert.ok(!raw.statuses.includes(200), raw.text);
});

test("an HTTP/1.0 caller gets a stream without chunks, ended by closing", async (t) => {
  const { weir } = await setup(t);
  const raw = await weir.connect();
  const body = JSON.stringify(chatBody({ stream: true }));

  raw.write(`${CHAT} HTTP/1.0\r\n${AUTH}\r\nContent-Length: ${body.length}\r\n\r\n${body}`);

  await raw.untilClosed();
  assert.doesNotMatch(raw.text, /transfer-encoding/i);
  assert.ok(raw.text.endsWith("data: [DONE]\n\n"), raw.text);
});

test("an idle connection is closed after idle_timeout", async (t) => {
  const { weir } = await setup(t, { config: { server: { idle_timeout: 0.2 } } });
  const raw = await weir.connect();

  raw.write(requestHead("GET /health/liveliness"));

  await raw.untilClosed();
  assert.deepEqual(raw.statuses, [200]);
});

test("a slow provider does not count against the caller's timeouts", async (t) => {
  const server = { read_timeout: 0.3, write_timeout: 0.3, idle_timeout: 0.3 };
  const { weir } = await setup(t, { config: { server } });

  assertServed(await weir.chat(MASTER_KEY, { mock: { delayMs: 1200 } }));
});

test("health routes need no key", async (t) => {
  const { weir } = await setup(t);

  assert.equal(ok(await weir.request("GET", "/health/liveliness")), "I'm alive!");
  assert.equal(ok(await weir.request("GET", "/health/readiness")).status, "healthy");
});

test("a route that weir does not serve never reaches the provider", async (t) => {
  const { weir, provider } = await setup(t);

  assert.match(assertError(await weir.post("/v1/images/generations", {}), 501), /image/i);
  assertError(await weir.get("/v1/chat/completions"), 405);
  assertError(await weir.get("/nowhere"), 404);
  assert.equal(provider.calls, 0);
});
