import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertBetween,
  assertError,
  assertServed,
  chatBody,
  MASTER_KEY,
  MODEL,
  parallel,
  requestHead,
  setup,
  until,
} from "./support/index.ts";

const PATH = "/v1/chat/completions";
const AUTH = `Authorization: Bearer ${MASTER_KEY}`;
const MEGABYTE = 1024 * 1024;

const head = (...headers) => requestHead(`POST ${PATH}`, AUTH, ...headers);

/** Runs `mischief` while another caller of the same worker is in mid-stream. */
function testBesideAnotherCaller(name, mischief, config = {}) {
  test(name, async (t) => {
    const { weir, provider } = await setup(t, { workers: 1, config });
    const bystander = weir.beginChat(MASTER_KEY, { stream: true, mock: { hold: 2 } });
    await bystander.untilEvents(2);

    await mischief(weir);

    assert.equal(provider.calls, 1);
    provider.release();
    assertServed(await bystander.done);
    assertServed(await weir.chat(MASTER_KEY));
  });
}

/** Sends the bytes, and expects an error in OpenAI's shape and then a closed connection. */
async function assertRejected(weir, bytes, status) {
  const raw = await weir.connect();
  raw.write(bytes);
  await raw.untilClosed();
  assert.deepEqual(raw.statuses, [status], `${bytes.slice(0, 200)} got ${raw.text}`);
  assert.ok(JSON.parse(raw.text.split("\r\n\r\n")[1]).error.message);
}

testBesideAnotherCaller("malformed JSON is a 400", async (weir) => {
  const start = JSON.stringify(chatBody()).slice(0, -1);
  const bodies = ["", "hello", "[]", "null", start, `${start},}`, `${start}} {}`];
  // These faults are in members that weir has no reason to read.
  for (const value of ["tru", "01", '"\\x"', "[1,,2]", '{"a" 1}', '"\n"']) {
    bodies.push(`${start},"other":${value}}`);
  }
  bodies.push(Buffer.from(`${start},"other":"\xff"}`, "latin1"));

  for (const body of bodies) {
    const reply = await weir.post(PATH, body);
    assert.equal(reply.status, 400, `${body} got ${reply.status}`);
    assert.match(reply.body.error.message, /JSON|body/i);
  }
});

testBesideAnotherCaller("deep nesting is a 400", async (weir) => {
  const nested = "[".repeat(100_000) + "]".repeat(100_000);
  const body = `{"model":"${MODEL}","messages":[{"role":"user","content":"hi"}],"x":${nested}}`;

  assert.match(assertError(await weir.post(PATH, body), 400), /deep|nest/i);
  assertError(await weir.post("/key/generate", `{"metadata":{"x":${nested}}}`), 400);
});

testBesideAnotherCaller("a body over 32 MB is a 413 before any of it is sent", (weir) =>
  assertRejected(weir, head(`Content-Length: ${32 * MEGABYTE + 1}`), 413),
);

testBesideAnotherCaller(
  "a body over max_request_size_mb is a 413, chunked or not",
  async (weir) => {
    const body = chatBody({ padding: "x".repeat(MEGABYTE) });
    for (const headers of [{}, { "transfer-encoding": "chunked" }]) {
      assertError(await weir.request("POST", PATH, { key: MASTER_KEY, body, headers }), 413);
    }
  },
  { general_settings: { max_request_size_mb: 1 } },
);

testBesideAnotherCaller("oversized headers are a 431", (weir) =>
  assertRejected(weir, head(...Array(100).fill(`X-Padding: ${"x".repeat(1000)}`)), 431),
);

testBesideAnotherCaller("conflicting or unreadable lengths are a 400", async (weir) => {
  for (const headers of [
    ["Content-Length: 5", "Content-Length: 6"],
    ["Content-Length: 5", "Transfer-Encoding: chunked"],
    ["Transfer-Encoding: chunked", "Content-Length: 5"],
    ["Content-Length: -5"],
    ["Content-Length: five"],
    ["Content-Length : 5"],
  ]) {
    await assertRejected(weir, `${head(...headers)}0\r\n\r\n`, 400);
  }
  await assertRejected(weir, `${head("Transfer-Encoding: chunked")}zz\r\n{}\r\n0\r\n\r\n`, 400);
});

testBesideAnotherCaller("what is not HTTP is a 400", (weir) =>
  assertRejected(weir, "\x16\x03\x01 hello\r\n\r\n", 400),
);

testBesideAnotherCaller(
  "a sender that stalls in its head or its body is timed out",
  (weir) =>
    Promise.all([
      assertRejected(weir, `POST ${PATH} HTTP/1.1\r\nHost: loc`, 408),
      assertRejected(weir, `${head("Content-Length: 100")}{"model":`, 408),
    ]),
  { server: { read_timeout: 0.3 } },
);

testBesideAnotherCaller(
  "a head that trickles in for ever is timed out",
  async (weir) => {
    const raw = await weir.connect();
    raw.write(`POST ${PATH} HTTP/1.1\r\nX-Slow: `);
    await until(() => {
      raw.write("x");
      return raw.closed || raw.statuses.length > 0;
    });
    assert.deepEqual(raw.statuses, [408]);
  },
  { server: { read_timeout: 0.3 } },
);

test("stalled senders that promise large bodies cost neither memory nor service", async (t) => {
  const { weir } = await setup(t, { workers: 1 });
  assertServed(await weir.chat(MASTER_KEY));
  const before = weir.process.residentBytes;

  await parallel(50, async () => {
    const raw = await weir.connect();
    raw.write(head(`Content-Length: ${30 * MEGABYTE}`, "Expect: 100-continue"));
    assert.deepEqual(await raw.untilResponses(1), [100]);
    raw.write("{");
  });

  assertServed(await weir.chat(MASTER_KEY));
  assertBetween(weir.process.residentBytes, 0, before + 300 * MEGABYTE);
});

test("a body just under 32 MB is relayed whole", async (t) => {
  const { weir, provider } = await setup(t);
  const padding = "x".repeat(32 * MEGABYTE - 1000);

  assertServed(await weir.chat(MASTER_KEY, { padding }));

  assert.ok(provider.last.body.padding === padding);
});
