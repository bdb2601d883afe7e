import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertServed,
  MASTER_KEY,
  makeCertificate,
  parallel,
  requestHead,
  scratchDir,
  setup,
  until,
} from "./support/index.ts";

const certificate = makeCertificate();
const server = { certificate_file: certificate.certFile, key_file: certificate.keyFile };
const trusting = { SSL_CERT_FILE: certificate.certFile };

test("weir serves TLS to callers and speaks it to providers, on one connection", async (t) => {
  const { weir, provider } = await setup(t, {
    config: { server },
    caFile: certificate.certFile,
    provider: { tls: certificate },
    env: trusting,
    workers: 1,
  });
  assert.match(weir.url, /^https:/);

  assertServed(await weir.chat(MASTER_KEY));
  const connections = provider.connections;
  const stream = await weir.chat(MASTER_KEY, { stream: true, padding: "x".repeat(200_000) });

  assertServed(stream);
  assert.equal(stream.events.at(-1), "[DONE]");
  assert.equal(provider.connections, connections);
});

test("a TLS caller that hangs up cancels the provider's work", async (t) => {
  const { weir, provider } = await setup(t, { config: { server }, caFile: certificate.certFile });
  const call = weir.beginChat(MASTER_KEY, { mock: { hold: true } });
  await provider.untilHeld(1);

  call.hangUp();

  await until(() => provider.cancelled === 1);
});

test("plain HTTP or silence on the TLS port is dropped, and others are served", async (t) => {
  const config = { server: { ...server, read_timeout: 0.5 } };
  const { weir } = await setup(t, { config, caFile: certificate.certFile });
  const [plain, silent] = await parallel(2, () => weir.connect());

  plain.write(requestHead("GET /health/liveliness"));

  await Promise.all([plain.untilClosed(), silent.untilClosed()]);
  assert.ok(!plain.statuses.includes(200));
  assertServed(await weir.chat(MASTER_KEY));
});

test("a provider whose certificate is not trusted is sent nothing", async (t) => {
  const { weir, provider } = await setup(t, { provider: { tls: certificate } });

  assert.match(assertError(await weir.chat(MASTER_KEY), 502), /certificate/i);
  assert.equal(provider.calls, 0);
});

test("a provider whose certificate is for another name is sent nothing", async (t) => {
  const tls = makeCertificate("DNS:other.test");
  const env = { SSL_CERT_FILE: tls.certFile };
  const { weir, provider } = await setup(t, { provider: { tls }, env });

  assert.match(assertError(await weir.chat(MASTER_KEY), 502), /certificate/i);
  assert.equal(provider.calls, 0);
});

test("a certificate that cannot be read stops start-up, naming the setting", async (t) => {
  const missing = `${scratchDir()}/missing.pem`;

  await assert.rejects(
    setup(t, { config: { server: { ...server, certificate_file: missing } } }),
    /weir ended \(1\).*certificate_file/s,
  );
});
