import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertBetween,
  assertServed,
  chatBody,
  MASTER_KEY,
  requestHead,
  serial,
  setup,
  tally,
  until,
  WORD,
} from "./support/index.ts";

const MEGABYTE = 1024 * 1024;

/** Asks for a stream of about this size, and reads none of it. */
async function beginUnread(weir, key, megabytes) {
  const outputTokens = (megabytes * MEGABYTE) / WORD.length;
  const mock = { outputTokens, tokensPerEvent: 4096, ignoreCap: true };
  const body = JSON.stringify(chatBody({ stream: true, mock }));
  const headers = [`Authorization: Bearer ${key}`, `Content-Length: ${body.length}`];
  const raw = await weir.connect();
  raw.socket.pause();
  raw.write(requestHead("POST /v1/chat/completions", ...headers, "Connection: close") + body);
  return raw;
}

test("a reader that stalls holds the provider back, then is cut off and charged", async (t) => {
  const { weir, provider } = await setup(t, { config: { server: { write_timeout: 0.5 } } });
  const key = await weir.makeKey({ max_parallel_requests: 1 });

  await beginUnread(weir, key, 1024);
  await until(() => provider.cancelled === 1);

  // What the kernel's socket buffers hold is all that can have left the provider.
  assertBetween(provider.outputTokens * WORD.length, 1, 64 * MEGABYTE);
  const [row] = await weir.untilLogged(key, 1);
  assert.equal(row.prompt_tokens, 10);
  assertBetween(row.completion_tokens, 1, provider.outputTokens);
  assertServed(await weir.chat(key));
});

test("a reader that pauses loses nothing, and delays nobody", async (t) => {
  const { weir, provider } = await setup(t, { workers: 1 });
  const raw = await beginUnread(weir, MASTER_KEY, 24);
  await until(() => provider.outputTokens > 0);

  assert.deepEqual(tally(await serial(20, () => weir.chat(MASTER_KEY))), { 200: 20 });
  raw.socket.resume();

  await raw.untilClosed();
  assert.equal(raw.text.match(/"content":" the/g).length, (24 * MEGABYTE) / WORD.length / 4096);
  assert.match(raw.text.slice(-50), /data: \[DONE\]/);
});
