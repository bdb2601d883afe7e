import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import type { Certificate } from "../../tests/e2e/support/files.ts";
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
  { serves, connections = 4000 }: { serves?: Certificate; connections?: number } = {},
): Promise<Server> {
  const port = await freePort();
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  const tls = serves
    ? `ssl; ssl_protocols TLSv1.3; ssl_certificate ${serves.certFile};
      ssl_certificate_key ${serves.keyFile}`
    : "";
  const config = bench.file(
    "nginx.conf",
    `daemon off; master_process off; pid nginx.pid;
    events { worker_connections ${connections}; }
    http {
      access_log off;
      client_max_body_size 0;
      keepalive_requests 1000000000;
      ${temporary.map((kind) => `${kind}_temp_path ${kind};`).join(" ")}
      ${settings}
      server { listen 127.0.0.1:${port} backlog=4096 ${tls}; location / { ${location} } }
    }`,
  );
  const command = ["nginx", "-e", "stderr", "-p", bench.directory(), "-c", config];
  const program = bench.start(command, cores);
  await Promise.race([until(() => accepts(port), "nginx listens"), program.output()]);
  return { url: `${serves ? "https" : "http"}://127.0.0.1:${port}`, program };
}

/** Above this, the canned upstream would answer before a body had been sent. */
export const CANNED_BODY_BYTES_MAX = 110_000;

/** A provider that answers every request at once with the same reply. Gives its URL. */
export async function startCannedUpstream(
  bench: Bench,
  { reply = COMPLETION, serves }: { reply?: string; serves?: Certificate } = {},
): Promise<string> {
  // A body that misses the header buffer is discarded 4 KB at a time, which would slow the load.
  const settings = "client_header_buffer_size 120k; default_type application/json;";
  // No value in nginx's config may be longer than 4 KB.
  const parts = reply.match(/.{1,4000}/gs) ?? [];
  const variables = parts.map((part, index) => `set $part${index} '${part}';`).join("\n");
  const location = `${variables} return 200 ${parts.map((_, index) => `$part${index}`).join("")};`;
  return (await startNginx(bench, LOAD_CORE, settings, location, { serves })).url;
}

export interface ProxyOptions {
  streams?: boolean;
  /** For many calls at once: bodies go to disk as by default, and not to memory. */
  spools?: boolean;
  serves?: Certificate;
  trusts?: Certificate;
}

/** The yardstick: a keep-alive proxy with a request rate for each key, that reads no JSON. */
export function startNginxProxy(
  bench: Bench,
  upstream: string,
  { streams, spools, serves, trusts }: ProxyOptions = {},
): Promise<Server> {
  const { host, protocol } = new URL(upstream);
  const settings = `
    limit_req_zone $http_authorization zone=keys:10m rate=1000000r/s;
    ${spools ? "" : "client_body_buffer_size 64m;"}
    upstream provider {
      server ${host};
      keepalive 256;
      keepalive_requests 1000000000;
    }`;
  const verify = `
    proxy_ssl_protocols TLSv1.3;
    proxy_ssl_verify on;
    proxy_ssl_name localhost;
    proxy_ssl_trusted_certificate ${trusts?.certFile};`;
  const location = `
    limit_req zone=keys burst=1000000 nodelay;
    proxy_pass ${protocol}//provider;
    proxy_http_version 1.1;
    proxy_set_header Connection "";
    proxy_max_temp_file_size 0;
    proxy_buffering ${streams ? "off" : "on"};
    ${trusts ? verify : ""}`;
  const connections = spools ? 30_000 : undefined;
  return startNginx(bench, MEASURED_CORE, settings, location, { serves, connections });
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
