import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import {
  assertBetween,
  assertError,
  assertRateLimited,
  assertServed,
  costing,
  FakeClock,
  MASTER_KEY,
  NOON,
  ok,
  PROVIDER_KEY,
  parallel,
  promptOf,
  runWeir,
  scratchDir,
  serial,
  setup,
  startProvider,
  startWeir,
  tally,
  until,
} from "./support/index.ts";

const CALLER_KEY = /^Caller key: (sk-\S+)/m;

async function shell(command) {
  const env = { PATH: process.env.PATH };
  return (await promisify(execFile)("bash", ["-c", command], { env })).stdout;
}

async function modelIds(weir, key) {
  return (await weir.openai(key).models.list()).data.map((model) => model.id).sort();
}

test("with no config, the printed curl line gets a reply that is in the ledger", async (t) => {
  const weir = await startWeir(t);
  const key = await weir.printed(CALLER_KEY);
  const curl = await weir.printed(/^(curl .*)\n/m);
  assert.match(weir.url, /^http:\/\/127\.0\.0\.1:\d+$/);
  assert.ok(curl.includes(`:${weir.port}/`), curl);

  const reply = JSON.parse(await shell(curl));

  assert.match(reply.choices[0].message.content, /demo/i);
  const rows = await weir.spendLogs(key);
  assert.equal(rows.length, 1);
  assert.equal(rows[0].total_tokens, reply.usage.total_tokens);
  assert.equal(await weir.printed(/^export OPENAI_BASE_URL=(\S+)/m), `${weir.url}/v1`);
});

test("the demo model streams and is limited like any other", async (t) => {
  const weir = await startWeir(t, { clock: new FakeClock(NOON) });
  const key = await weir.makeKey({ rpm_limit: 2 });
  assert.deepEqual(await modelIds(weir, key), ["demo"]);

  const request = { model: "demo", messages: promptOf(10), stream: true };
  let text = "";
  for await (const chunk of await weir.openai(key).chat.completions.create(request)) {
    text += chunk.choices[0].delta.content ?? "";
  }
  assert.match(text, /demo/i);
  const capped = ok(await weir.chat(key, { model: "demo", max_tokens: 3 }));
  assertBetween(capped.usage.completion_tokens, 1, 3);
  assertRateLimited(await weir.chat(key, { model: "demo" }));
});

test("the master key is generated, private to its owner and kept across restarts", async (t) => {
  const [weir, other] = await parallel(2, () => startWeir(t));
  assert.notEqual(weir.masterKey, other.masterKey);
  assertError(await weir.post("/key/generate", {}, MASTER_KEY), 401);
  const callerKey = await weir.printed(CALLER_KEY);
  assertError(await weir.post("/key/generate", {}, callerKey), 403);

  const files = readdirSync(weir.dataDir).map((name) => join(weir.dataDir, name));
  const holders = files.filter((file) => readFileSync(file).includes(weir.masterKey));
  assert.deepEqual(
    holders.map((file) => statSync(file).mode & 0o777),
    [0o600],
  );

  await weir.restart();
  assertServed(await weir.chat(callerKey, { model: "demo" }));
  assert.equal(ok(await weir.get("/key/list")).total_count, 1);
  assert.doesNotMatch(weir.process.output, CALLER_KEY);
});

test("--upstream serves that server's models beside demo", async (t) => {
  const provider = await startProvider(t, { models: [{ id: "org/local-8b" }] });
  const weir = await startWeir(t, { args: ["--upstream", provider.url] });
  const key = await weir.printed(CALLER_KEY);

  await until(async () => (await modelIds(weir, key)).length > 1);
  assert.deepEqual(await modelIds(weir, key), ["demo", "org/local-8b"]);
  assertServed(await weir.chat(key, { model: "org/local-8b" }));
  assert.equal(provider.last.body.model, "org/local-8b");
  assertServed(await weir.chat(key, { model: "demo" }));
  assert.equal(provider.calls, 1);
});

test("--upstream takes a server's address without /v1", async (t) => {
  const provider = await startProvider(t);
  const weir = await startWeir(t, { args: ["--upstream", new URL(provider.url).origin] });

  assertServed(await weir.chat(weir.masterKey, { model: "mock-model" }));
  assert.equal(provider.last.url, "/v1/chat/completions");
});

test("OPENAI_API_KEY serves OpenAI's models at their list prices", async (t) => {
  const provider = await startProvider(t, { models: [{ id: "gpt-4o-mini" }] });
  const env = { OPENAI_API_KEY: PROVIDER_KEY, OPENAI_API_BASE: provider.url };
  const weir = await startWeir(t, { env });
  const key = await weir.printed(CALLER_KEY);

  assertServed(await weir.chat(key, { model: "gpt-4o-mini" }));

  assert.equal(provider.last.headers.authorization, `Bearer ${PROVIDER_KEY}`);
  assert.equal((await weir.spendLogs(key))[0].spend, 0.0000075);
  assert.ok(!weir.process.output.includes(PROVIDER_KEY));
});

test("the key from the README's curl line stops at 60 requests or 100,000 tokens", async (t) => {
  const { weir, provider } = await setup(t, { now: NOON });
  const readme = readFileSync("README.md", "utf8");
  const curl = /^curl [^`]*/m.exec(readme)[0].replace(":4000/", `:${weir.port}/`);

  const frequent = JSON.parse(await shell(curl)).key;
  assert.deepEqual(tally(await serial(60, () => weir.chat(frequent))), { 200: 60 });
  assert.match(assertRateLimited(await weir.chat(frequent)), /requests/);
  assert.equal(provider.calls, 60);

  const wordy = JSON.parse(await shell(curl)).key;
  assert.deepEqual(tally(await serial(10, () => weir.chat(wordy, costing(10_000)))), { 200: 10 });
  assert.match(assertRateLimited(await weir.chat(wordy)), /tokens/);
  assert.equal(provider.calls, 70);
});

test("a port in use stops start-up with the reason", async (t) => {
  const { port } = await startProvider(t);
  const run = await runWeir(["serve", "--port", `${port}`, "--data-dir", scratchDir()]);

  assert.equal(run.exit, 1);
  assert.match(run.stderr, /in use/i);
});
