import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  assertHas,
  assertServed,
  configFor,
  MASTER_KEY,
  makeCertificate,
  startProvider,
  startProxy,
  startWeir,
} from "./support/index.ts";

const tls = makeCertificate();

async function setupBehindProxy(t, { status, credentials = "", env } = {}) {
  const provider = await startProvider(t, { tls });
  const proxy = await startProxy(t, provider.port, status);
  const HTTPS_PROXY = `http://${credentials}127.0.0.1:${proxy.port}`;
  const weir = await startWeir(t, {
    config: configFor(provider),
    env: { SSL_CERT_FILE: tls.certFile, HTTPS_PROXY, ...env },
    workers: 1,
  });
  return { weir, provider, proxy };
}

test("HTTPS_PROXY carries calls in one tunnel, and only the proxy sees its password", async (t) => {
  const { weir, provider, proxy } = await setupBehindProxy(t, { credentials: "user:p%40ss@" });

  assertServed(await weir.chat(MASTER_KEY));
  assertServed(await weir.chat(MASTER_KEY, { stream: true }));

  assert.deepEqual(
    proxy.tunnels.map(({ target }) => target),
    [`127.0.0.1:${provider.port}`],
  );
  assertHas(proxy.tunnels[0].headers, {
    "proxy-authorization": `Basic ${btoa("user:p@ss")}`,
    authorization: undefined,
  });
  assert.equal(provider.last.headers["proxy-authorization"], undefined);
});

test("NO_PROXY sends a host's calls directly", async (t) => {
  const env = { NO_PROXY: "other.test, 127.0.0.1" };
  const { weir, proxy } = await setupBehindProxy(t, { env });

  assertServed(await weir.chat(MASTER_KEY));
  assert.deepEqual(proxy.tunnels, []);
});

test("a proxy's refusal is a 502 that names the proxy and keeps its password", async (t) => {
  const credentials = "user:proxy-password@";
  const { weir, provider } = await setupBehindProxy(t, { status: 407, credentials });

  const message = assertError(await weir.chat(MASTER_KEY), 502);

  assert.match(message, /proxy/i);
  assert.doesNotMatch(message + weir.process.output, /proxy-password/);
  assert.equal(provider.calls, 0);
});
