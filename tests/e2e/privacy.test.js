import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertOutOfQuota,
  assertServed,
  MODEL,
  NOON,
  PROVIDER_KEY,
  setup,
  until,
} from "./support/index.ts";

const PROMPT = "a-very-private-question";
const COMPLETION = "a-very-private-answer";

function filesUnder(path) {
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path).flatMap((name) => filesUnder(join(path, name)));
}

test("no prompt, completion or key is left in the data directory or the logs", async (t) => {
  const masterKey = "sk-a-very-private-master-key";
  const { weir, provider } = await setup(t, {
    now: NOON,
    config: { general_settings: { master_key: masterKey } },
    provider: { behaviour: { word: COMPLETION } },
  });
  weir.masterKey = masterKey;
  const key = await weir.makeKey({ limits: [{ unit: "requests", per: "day", limit: 6 }] });
  const messages = [{ role: "user", content: PROMPT }];
  const echo = { message: `Cannot serve ${PROMPT} with ${PROVIDER_KEY}` };

  assertServed(await weir.chat(key, { messages }));
  assertServed(await weir.chat(key, { messages, stream: true, mock: { usage: "none" } }));
  assertServed(await weir.chat(key, { messages }, { "idempotency-key": "plain" }));
  assertServed(await weir.chat(key, { messages, stream: true }, { "idempotency-key": "stream" }));
  for (const status of [400, 401, 500])
    await weir.chat(key, { messages, mock: { status, error: echo } });
  await weir.chat(key, {
    messages,
    stream: true,
    mock: { fault: "error", faultAfter: 2, error: echo },
  });
  const left = weir.beginChat(key, { messages, stream: true, mock: { hold: 2 } });
  await left.untilEvents(2);
  left.hangUp();
  await until(() => provider.active === 0);
  await weir.post("/v1/chat/completions", `{"messages": "${PROMPT}`, key);
  await weir.chat(`${key}-mistyped`, { messages });
  assertServed(
    await weir.post("/meter/settle", {
      request_id: "r",
      key,
      model: MODEL,
      input_tokens: 1,
      output_tokens: 1,
    }),
  );
  assertOutOfQuota(await weir.chat(key, { messages }));
  assertServed(await weir.post("/key/update", { key, rpm_limit: 5 }));
  const logs = JSON.stringify(await weir.untilLogged(key, 10));
  // Killing it leaves the write-ahead log to be searched too.
  await weir.stop("SIGKILL");

  const places = new Map(filesUnder(weir.dataDir).map((file) => [file, readFileSync(file)]));
  assert.ok(places.size > 0);
  places.set("the output", weir.process.output).set("/spend/logs", logs);
  for (const [place, content] of places) {
    for (const secret of [PROMPT, COMPLETION, key, masterKey, PROVIDER_KEY]) {
      assert.ok(!content.includes(secret), `${place} holds ${secret}`);
    }
  }
});

test("other users of the machine cannot read the data directory", async (t) => {
  const { weir } = await setup(t);

  assert.equal(statSync(weir.dataDir).mode & 0o077, 0);
});
