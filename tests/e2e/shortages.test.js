import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import { setSoftLimit } from "./support/faults.ts";
import {
  assertBetween,
  assertError,
  assertHas,
  assertServed,
  chatBody,
  configFor,
  listen,
  MASTER_KEY,
  parallel,
  serial,
  setup,
  startWeir,
  tally,
  until,
} from "./support/index.ts";

const MEBIBYTE = 1024 * 1024;
const limits = [{ unit: "tokens", per: "total", limit: 1e12 }];

test("with no descriptors left, calls are refused at no cost, and no provider is blamed", async (t) => {
  const { weir, provider } = await setup(t, { launcher: ["prlimit", "--nofile=500"] });
  const key = await weir.makeKey({
    limits: [...limits, { unit: "requests", per: "59m", limit: 3 }],
  });
  const running = weir.beginChat(key, { stream: true, mock: { hold: 3 } });
  await running.untilEvents(3);
  await weir.usage(key); // Leaves a connection open.

  setSoftLimit(weir, "nofile", 3);
  const waiting = await weir.connect();
  waiting.write("GET /health/liveliness HTTP/1.1\r\nHost: weir\r\n\r\n");
  await weir.printed(/cannot accept connections for now: Too many open files/);
  for (const reply of await serial(10, () => weir.chat(key))) {
    assert.match(assertError(reply, 503, "server_is_overloaded"), /descriptors/);
    assert.ok(reply.headers["retry-after"]);
  }
  provider.release();
  assertServed(await running.done);
  assert.equal(running.events.at(-1), "[DONE]");

  setSoftLimit(weir, "nofile", 500);
  await until(() => waiting.text.includes("200 OK"));
  assert.deepEqual(tally(await serial(3, () => weir.chat(key))), { 200: 2, 429: 1 });
  assert.equal((await weir.spendLogs(key)).length, 3);
  assertHas(await weir.limit(key, { unit: "tokens" }), { used: 60, held: 0 });
  assertHas((await weir.get("/health")).body, { unhealthy_count: 0 });
});

test("more calls than descriptors are shed, and the rest are served and charged", async (t) => {
  const { weir, provider } = await setup(t, { launcher: ["prlimit", "--nofile=128"] });
  const key = await weir.makeKey({ limits });

  const calls = Array.from({ length: 200 }, () => weir.beginChat(key, { mock: { hold: true } }));
  await until(() => provider.held + calls.filter((call) => call.ended).length === calls.length);
  provider.open();
  await Promise.all(calls.map((call) => call.done));

  const served = calls.filter((call) => call.status === 200).length;
  assertBetween(served, 1, 64);
  // A connection that had sent nothing yet may have been closed to make room.
  for (const call of calls) assert.ok([0, 200, 503].includes(call.status), call.text);
  assert.equal(provider.calls, served);
  await until(async () => (await weir.beginChat(key).done).status === 200);
  assertHas(await weir.limit(key), { used: (served + 1) * 20, held: 0 });
});

// Sanitizers reserve terabytes of address space.
const skip = process.env.WEIR_BUILD?.includes("san");

for (const cap of ["as", "data"]) {
  test(`200 bodies of 32 MB under prlimit --${cap} of 1 GB: some are refused`, {
    skip,
  }, async (t) => {
    const usage = { prompt_tokens: 7, completion_tokens: 3 };
    const unanswered = [];
    let isOpen = false;
    const answer = (response) => response.end(JSON.stringify({ choices: [], usage }));
    const server = createServer((request, response) => {
      if (request.method === "GET") return response.writeHead(404).end();
      request.resume().on("end", () => (isOpen ? answer(response) : unanswered.push(response)));
    });
    const provider = { url: `http://127.0.0.1:${await listen(t, server)}/v1` };
    const launcher = ["prlimit", `--${cap}=${1024 * MEBIBYTE}`];
    const weir = await startWeir(t, { config: configFor(provider), launcher });
    const messages = [{ role: "user", content: "x".repeat(32 * MEBIBYTE - 1000) }];
    const body = Buffer.from(JSON.stringify(chatBody({ messages })));
    const begin = () => weir.begin("POST", "/v1/chat/completions", { key: MASTER_KEY, body });

    const calls = await parallel(200, async () => begin());
    // Once a body is refused, the rest of it need not be sent.
    for (const call of calls) call.done.then(() => call.status === 503 && call.hangUp());
    await until(() => unanswered.length + calls.filter((call) => call.ended).length === 200);
    isOpen = true;
    assertServed(await weir.chat(MASTER_KEY));
    unanswered.forEach(answer);
    await Promise.all(calls.map((call) => call.done));

    const served = unanswered.length;
    assertBetween(served, 1, 8);
    assert.deepEqual(tally(calls), { 200: served, 503: 200 - served });
    for (const call of calls) {
      if (call.status === 503) assertError(call, 503, "server_is_overloaded");
    }
    const status = readFileSync(`/proc/${weir.process.pid}/status`, "utf8");
    const peak = Number(/VmHWM:\s+(\d+)/.exec(status)[1]) / 1024;
    t.diagnostic(`${served} served; at most ${Math.round(peak)} MB resident`);
    assertBetween(peak, 32, 512);
    assertServed(await begin().done);
    assert.equal((await weir.spendLogs()).length, served + 2);
  });
}
