// Usage: run_cluster.ts WEIR [ARGS]
// Three nodes of `WEIR serve ARGS` on consecutive ports, with a Redis and a PostgreSQL of their own.
// The data lasts as long as this process.
import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { scratchDir } from "../tests/e2e/support/files.ts";
import { Postgres } from "../tests/e2e/support/postgres.ts";
import { Redis } from "../tests/e2e/support/redis.ts";

const NODES = 3;
const USUAL_PORT = "4000";

const [binary, ...args] = process.argv.slice(2).flatMap((arg) => arg.split(/(?<=^--[\w-]+)=/));
if (args.includes("--data-dir")) {
  console.error("dev: --cluster keeps no data, so it takes no --data-dir");
  process.exit(2);
}
const portAt = args.indexOf("--port");
const firstPort = Number(portAt < 0 ? USUAL_PORT : args.splice(portAt, 2)[1]);

const nodes: ChildProcess[] = [];
let isStopping = false;

async function stop(code: number): Promise<void> {
  if (isStopping) return;
  isStopping = true;
  const running = nodes.filter((node) => node.exitCode === null && node.signalCode === null);
  for (const node of running) node.kill("SIGTERM");
  await Promise.all(running.map((node) => once(node, "exit")));
  process.exit(code); // Which ends the servers and removes their files.
}

/** Resolves once it listens. In a session of its own, it hears of Ctrl-C only once. */
function startNode(port: number, env: NodeJS.ProcessEnv): Promise<void> {
  const serve = ["serve", ...args, "--port", `${port}`, "--data-dir", scratchDir()];
  const node = spawn(binary, serve, { env, detached: true, stdio: ["ignore", "pipe", "inherit"] });
  nodes.push(node);
  node.on("exit", () => stop(1));
  return new Promise((resolve) => {
    createInterface(node.stdout).on("line", (line) => {
      const listens = line.startsWith("weir is listening");
      if (listens || node === nodes[0]) console.log(line);
      if (listens) resolve();
    });
  });
}

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => stop(0));
const [postgres, redis] = await Promise.all([Postgres.start(), Redis.start()]);
const env: NodeJS.ProcessEnv = { ...process.env, DATABASE_URL: postgres.url, REDIS_URL: redis.url };
if (!env.WEIR_MASTER_KEY && !env.LITELLM_MASTER_KEY) {
  env.WEIR_MASTER_KEY = `sk-${randomBytes(24).toString("hex")}`;
  console.log(`Master key, unless a config gives one: ${env.WEIR_MASTER_KEY}`);
}
for (let index = 0; index < NODES && !isStopping; index++) {
  await startNode(firstPort === 0 ? 0 : firstPort + index, env);
}
console.log("The cluster is up. Ctrl-C stops it, and removes its data.");
