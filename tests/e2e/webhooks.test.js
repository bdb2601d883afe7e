import assert from "node:assert/strict";
import { test } from "node:test";
import { Webhook } from "standardwebhooks";
import {
  assertHas,
  assertOutOfQuota,
  assertSameTime,
  assertServed,
  costing,
  MINUTE,
  ok,
  setup,
  startReceiver,
  until,
} from "./support/index.ts";

const secret = `whsec_${btoa("a-signing-key-for-these-tests-01")}`;

/** Takes a key to 80% of a quota. A total has no reset, and so no burn alert. */
async function setupAlerted(t, webhooks) {
  // The verifier compares a webhook's time with the real one, so the clock starts there.
  const { weir, clock } = await setup(t, {
    now: Date.now(),
    workers: 1,
    config: { alerts: { webhooks } },
  });
  const key = await weir.makeKey({ limits: [{ unit: "tokens", per: "total", limit: 1000 }] });
  assertServed(await weir.chat(key, costing(800)));
  return { weir, clock, key };
}

const verify = ({ text, headers }) => new Webhook(secret).verify(text, headers);
const idOf = ({ headers }) => headers["webhook-id"];

test("an alert is delivered with a Standard Webhooks signature", async (t) => {
  const receiver = await startReceiver(t);
  const { weir, key } = await setupAlerted(t, [{ url: receiver.url, secret }]);

  const delivery = await until(() => receiver.received[0]);

  const payload = verify(delivery);
  assertHas(payload, { type: "quota.threshold", data: ok(await weir.get("/alerts")).data[0] });
  assertSameTime(payload.timestamp, payload.data.created_at);
  assert.match(delivery.headers["content-type"], /^application\/json/);
  assert.ok(!delivery.text.includes(key));
});

test("the Slack format is a message's text", async (t) => {
  const receiver = await startReceiver(t);
  await setupAlerted(t, [{ url: receiver.url, format: "slack" }]);

  const delivery = await until(() => receiver.received[0]);

  assert.match(JSON.parse(delivery.text).text, /80%/);
});

test("a failed delivery is retried later under the same id, and delays no other", async (t) => {
  const [failing, healthy] = await Promise.all([startReceiver(t, 500), startReceiver(t)]);
  const { weir, clock, key } = await setupAlerted(
    t,
    [failing, healthy].map(({ url }) => ({ url, secret })),
  );
  await until(() => failing.received.length > 0 && healthy.received.length > 0);
  // The one worker sets the retry as it logs the failure, and only then serves this call.
  await weir.printed(/webhook.*500/);
  assertServed(await weir.chat(key, costing(20)));

  failing.status = 200;
  clock.advance(MINUTE);
  await until(() => failing.received.length > 1);

  const [first, second] = failing.received;
  assert.deepEqual([first.status, second.status], [500, 200]);
  assert.equal(idOf(second), idOf(first));
  assert.deepEqual(verify(second), verify(first));
  assert.equal(second.headers["webhook-timestamp"] - first.headers["webhook-timestamp"], 60);
  assert.equal(healthy.received.length, 1);
});

test("an undelivered alert survives kill -9, and a delivered one is not sent again", async (t) => {
  const receiver = await startReceiver(t, 503);
  const { weir, clock, key } = await setupAlerted(t, [{ url: receiver.url, secret }]);
  const delivered = () => receiver.received.filter(({ status }) => status === 200);
  const failed = await until(() => receiver.received[0]);

  await weir.stop("SIGKILL");
  receiver.status = 200;
  clock.advance(MINUTE);
  await weir.start();
  assert.equal(idOf(await until(() => delivered()[0])), idOf(failed));

  assertServed(await weir.chat(key, costing(195)));
  await weir.restart();
  clock.advance(MINUTE);
  assertOutOfQuota(await weir.chat(key));
  await until(() => delivered().length > 1);
  assert.deepEqual(
    delivered().map((delivery) => verify(delivery).type),
    ["quota.threshold", "quota.exhausted"],
  );
});
