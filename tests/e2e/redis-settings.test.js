import assert from "node:assert/strict";
import { test } from "node:test";
import { assertServed, makeCertificate, newDatabase, setup, unusedPort } from "./support/index.ts";
import { failureToStart } from "./support/nodes.ts";
import { REDIS_PASSWORD, Redis } from "./support/redis.ts";

test("a Redis that cannot be used stops the start, and no secret is printed", async (t) => {
  const redis = await Redis.start(t);
  const DATABASE_URL = await newDatabase();
  const at = `127.0.0.1:${redis.port}`;
  const replica = await Redis.start(t, [`replicaof 127.0.0.1 ${redis.port}`]);
  const sentinel = await Redis.start(t, [`sentinel monitor main 127.0.0.1 ${redis.port} 1`]);
  redis.ask("ACL", "SETUSER", "other", "on", ">hunter2", "~other:*", "+@all");
  for (const [REDIS_URL, complaint] of [
    [`redis://:hunter2@${at}`, /cannot use Redis: .* refused the password/],
    [`redis://${at}`, /NOAUTH/],
    [`redis://:hunter2@127.0.0.1:${await unusedPort()}`, /cannot connect to 127.0.0.1/],
    [`http://:hunter2@${at}`, /REDIS_URL must be a URL such as/],
    [`redis://:hunter2 @@${at}`, /Percent-encode/],
    [`${redis.url}/99`, /DB index is out of range/],
    [replica.url, /read only replica/],
    [sentinel.url, /is a sentinel/],
    [`redis://other:hunter2@${at}`, /NOPERM/],
  ]) {
    assert.match(await failureToStart({ DATABASE_URL, REDIS_URL }), complaint);
  }
  assert.match(await failureToStart({ REDIS_URL: redis.url }), /REDIS_URL needs database_url/);

  redis.ask("CONFIG", "SET", "maxmemory-policy", "allkeys-lru");
  const refusal = await failureToStart({ DATABASE_URL, REDIS_URL: redis.url });
  assert.match(refusal, /may evict .* allkeys-lru\. Set it to noeviction/);
});

test("LiteLLM's redis_host, redis_port and redis_password are used", async (t) => {
  const redis = await Redis.start(t);
  const router_settings = {
    redis_host: "127.0.0.1",
    redis_port: redis.port,
    redis_password: REDIS_PASSWORD,
  };
  const env = { DATABASE_URL: await newDatabase() };
  const { weir } = await setup(t, { config: { router_settings }, env });
  assertServed(await weir.chat(await weir.makeKey({ rpm_limit: 5 })));
  assert.match(redis.ask("KEYS", "*"), /^weir:\w+:\{3\}$/);
  assert.equal(redis.ask("TTL", redis.ask("KEYS", "*")), "-1");
});

test("TLS is verified, and an ACL user needs only weir's keys", async (t) => {
  const { certFile, keyFile } = makeCertificate();
  const port = await unusedPort();
  const redis = await Redis.start(t, [
    `tls-port ${port}`,
    `tls-cert-file ${certFile}`,
    `tls-key-file ${keyFile}`,
    "tls-auth-clients no",
    "user gateway on >p@ss/word ~weir:* +@connection +@scripting +@hash +time +info",
  ]);
  const REDIS_URL = `rediss://gateway:p%40ss%2Fword@127.0.0.1:${port}/2`;
  const env = { DATABASE_URL: await newDatabase(), REDIS_URL };
  assert.match(await failureToStart(env), /cannot set up TLS .* certificate/);

  const { weir } = await setup(t, { env: { ...env, SSL_CERT_FILE: certFile } });
  assertServed(await weir.chat(await weir.makeKey({ rpm_limit: 5 })));
  assert.equal(redis.ask("-n", 2, "DBSIZE"), "1");

  const plain = { ...env, REDIS_URL: REDIS_URL.replace("rediss", "redis") };
  assert.match(await failureToStart(plain), /If it wants TLS/);
  redis.ask("CONFIG", "SET", "tls-ca-cert-file", certFile, "tls-auth-clients", "yes");
  assert.match(await failureToStart({ ...env, SSL_CERT_FILE: certFile }), /client certificate/);
});

test("a node with another Redis than the others' is refused", async (t) => {
  const DATABASE_URL = await newDatabase();
  const [redis, other] = [await Redis.start(t), await Redis.start(t)];
  const { weir } = await setup(t, { env: { DATABASE_URL, REDIS_URL: redis.url } });

  const refusal = await failureToStart({ DATABASE_URL, REDIS_URL: other.url });

  assert.match(refusal, /other nodes use this database but not this Redis/);
  assertServed(await weir.chat(await weir.makeKey({ max_budget: 1 })));
  await weir.stop("SIGKILL");
  const { weir: successor } = await setup(t, { env: { DATABASE_URL, REDIS_URL: other.url } });
  assert.equal((await successor.spendLogs()).length, 1);
});
