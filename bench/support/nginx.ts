import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { until } from "../../tests/e2e/support/wait.ts";
import type { Bench } from "./bench.ts";
import { LOAD_CORE, MEASURED_CORE } from "./cores.ts";
import { COMPLETION } from "./replies.ts";
import type { Server } from "./wrk.ts";

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

function accepts(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(() => true)
    .catch(() => false)
    .finally(() => socket.destroy());
}

/** One process that is its own worker. `settings` go in its http block. */
async function startNginx(
  bench: Bench,
  cores: number[],
  settings: string,
  location: string,
): Promise<Server> {
  const port = await freePort();
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  const config = bench.file(
    "nginx.conf",
    `daemon off; master_process off; pid nginx.pid;
    events { worker_connections 1000; }
    http {
      access_log off;
      keepalive_requests 1000000000;
      ${temporary.map((kind) => `${kind}_temp_path ${kind};`).join(" ")}
      ${settings}
      server { listen 127.0.0.1:${port}; location / { ${location} } }
    }`,
  );
  const command = ["nginx", "-e", "stderr", "-p", bench.directory(), "-c", config];
  const program = bench.start(command, cores);
  await Promise.race([until(() => accepts(port), "nginx listens"), program.output()]);
  return { url: `http://127.0.0.1:${port}`, program };
}

/** A provider that answers every request at once with the same completion. Gives its URL. */
export async function startCannedUpstream(bench: Bench): Promise<string> {
  // A body that misses the header buffer is discarded 4 KB at a time, which would slow the load.
  const settings = "client_header_buffer_size 120k; default_type application/json;";
  return (await startNginx(bench, LOAD_CORE, settings, `return 200 '${COMPLETION}';`)).url;
}

/** The yardstick: a keep-alive proxy with a request rate for each key, that reads no JSON. */
export function startNginxProxy(bench: Bench, upstream: string, streams = false): Promise<Server> {
  const settings = `
    limit_req_zone $http_authorization zone=keys:10m rate=1000000r/s;
    client_body_buffer_size 512k;
    upstream provider {
      server ${new URL(upstream).host};
      keepalive 128;
      keepalive_requests 1000000000;
    }`;
  const location = `
    limit_req zone=keys burst=1000000 nodelay;
    proxy_pass http://provider;
    proxy_http_version 1.1;
    proxy_set_header Connection "";
    proxy_buffering ${streams ? "off" : "on"};`;
  return startNginx(bench, MEASURED_CORE, settings, location);
}

/** Takes one request a minute from each key, and logs nothing about the rest. */
export function startRefusingNginx(bench: Bench, upstream: string): Promise<Server> {
  const settings = "limit_req_zone $http_authorization zone=keys:10m rate=1r/m;";
  const location = `
    limit_req zone=keys;
    limit_req_status 429;
    limit_req_log_level info;
    proxy_pass ${upstream};`;
  return startNginx(bench, MEASURED_CORE, settings, location);
}
