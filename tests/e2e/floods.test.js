import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertRateLimited,
  assertServed,
  MASTER_KEY,
  NOON,
  ok,
  parallel,
  serial,
  setup,
  tally,
  until,
} from "./support/index.ts";

test("more idle connections than descriptors keep no caller out", async (t) => {
  const { weir, provider } = await setup(t, { launcher: ["prlimit", "--nofile=300"] });
  const running = weir.beginChat(MASTER_KEY, { mock: { hold: true } });
  await provider.untilHeld(1);

  await serial(600, async (index) => {
    const raw = await weir.connect();
    if (index % 2 === 0) raw.write("POST /v1/chat/completions HTTP/1.1\r\n");
  });

  const calls = await parallel(5, () => weir.chat(MASTER_KEY, {}, { "x-priority": "LOW" }));
  assert.deepEqual(tally(calls), { 200: 5 });
  provider.release();
  assertServed(await running.done);
});

test("when calls take most descriptors, callers who are about to send are kept", async (t) => {
  const { weir, provider } = await setup(t, { launcher: ["prlimit", "--nofile=1000"] });
  await serial(360, async (index) => {
    weir.beginChat(MASTER_KEY, { mock: { hold: true } });
    await provider.untilHeld(index + 1);
  });

  const callers = await serial(8, () => weir.connect());
  await weir.get("/health/liveliness");
  for (const raw of callers) raw.write("GET /health/liveliness HTTP/1.1\r\nHost: weir\r\n\r\n");

  await until(() => callers.every((raw) => raw.text.includes("200 OK")));
  provider.release();
});

test("bodies that fill the memory budget shed new calls until they have gone", async (t) => {
  const { weir, provider } = await setup(t, { config: { overload: { max_buffered_mb: 1 } } });
  const large = weir.beginChat(MASTER_KEY, { padding: "x".repeat(2e6), mock: { hold: true } });
  await provider.untilHeld(1);

  assertError(await weir.chat(MASTER_KEY), 503, "server_is_overloaded");
  provider.release();
  assertServed(await large.done);
  assertServed(await weir.get("/health/liveliness"));
  assertServed(await weir.chat(MASTER_KEY));
});

test("a storm of retries gets whole refusals, which end the moment there is room", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ rpm_limit: 1 });
  const storm = async () => (await parallel(20, () => serial(20, () => weir.chat(key)))).flat();
  assertServed(await weir.chat(key));

  const replies = await storm();
  for (const reply of replies) {
    assertRateLimited(reply);
    assert.ok(Number(reply.headers["retry-after"]) >= 60);
    assert.equal(reply.headers["x-ratelimit-remaining-requests"], "0");
  }
  assert.equal(new Set(replies.map((reply) => reply.headers["x-request-id"])).size, 400);
  assertServed(await weir.chat(MASTER_KEY));

  clock.set("2027-01-13T12:01:00Z");
  assert.deepEqual(tally(await storm()), { 200: 1, 429: 399 });
  ok(await weir.post("/key/update", { key, rpm_limit: 100 }));
  assertServed(await weir.chat(key));
});
