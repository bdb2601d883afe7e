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

// Weir never proxies calls to loopback, so the provider has a name that only the proxy knows.
const HOST = "provider.test";
// The resolver reads this as 127.0.0.1, and weir as a name like any other.
const RESOLVED_HOST = "127.1";
const tls = makeCertificate(`DNS:${HOST},DNS:${RESOLVED_HOST},IP:127.0.0.1`);

async function setupBehindProxy(t, { host = HOST, status, credentials = "", env } = {}) {
  const provider = await startProvider(t, { tls });
  const proxy = await startProxy(t, provider.port, status);
  const weir = await startWeir(t, {
    config: configFor({ url: `https://${host}:${provider.port}/v1` }),
    env: {
      SSL_CERT_FILE: tls.certFile,
      HTTPS_PROXY: `http://${credentials}127.0.0.1:${proxy.port}`,
      ...env,
    },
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
    [`${HOST}:${provider.port}`],
  );
  assertHas(proxy.tunnels[0].headers, {
    "proxy-authorization": `Basic ${btoa("user:p@ss")}`,
    authorization: undefined,
  });
  assert.equal(provider.last.headers["proxy-authorization"], undefined);
});

test("a provider on loopback is called directly", async (t) => {
  const { weir, proxy } = await setupBehindProxy(t, { host: "127.0.0.1" });

  assertServed(await weir.chat(MASTER_KEY));
  assert.deepEqual(proxy.tunnels, []);
});

for (const [env, tunnels] of [
  [{ NO_PROXY: `other.test, ${RESOLVED_HOST}` }, 0],
  [{ no_proxy: "*" }, 0],
  [{ NO_PROXY: `other.test,${RESOLVED_HOST}:1` }, 1],
]) {
  test(`with ${JSON.stringify(env)} a call takes ${tunnels} tunnels`, async (t) => {
    const { weir, proxy } = await setupBehindProxy(t, { host: RESOLVED_HOST, env });

    assertServed(await weir.chat(MASTER_KEY));
    assert.equal(proxy.tunnels.length, tunnels);
  });
}

test("a proxy's refusal is a 502 that names the proxy and keeps its password", async (t) => {
  const credentials = "user:proxy-password@";
  const { weir, provider } = await setupBehindProxy(t, { status: 407, credentials });

  const message = assertError(await weir.chat(MASTER_KEY), 502);

  assert.match(message, /proxy/i);
  assert.doesNotMatch(message + weir.process.output, /proxy-password/);
  assert.equal(provider.calls, 0);
});
