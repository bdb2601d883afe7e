// Several nodes on one database and one Redis.
import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { type Config, scratchDir, writeConfig } from "./files.ts";
import type { Call } from "./http.ts";
import { configFor, type SetupOptions, startProvider, startWeir } from "./index.ts";
import { newDatabase } from "./postgres.ts";
import { runWeir } from "./process.ts";
import { parallel, until } from "./wait.ts";
import type { Weir } from "./weir.ts";

type Environment = Record<string, string>;

interface NodesOptions extends Pick<SetupOptions, "config" | "provider"> {
  count?: number;
  /** For every node. It must name Redis, and may name the database. */
  env: Environment;
  /** More for each node. */
  envs?: Environment[];
}

export async function untilRedisIs(nodes: Weir[], state: string): Promise<void> {
  for (const node of nodes) {
    const isSo = async () => (await node.get("/health/readiness")).body.redis === state;
    await until(isSo, `Redis is ${state}`);
  }
}

export async function metric(node: Weir, name: string): Promise<number> {
  const { text } = await node.get("/metrics");
  return Number(new RegExp(`^${name} (\\S+)$`, "m").exec(text)?.[1]);
}

/** What a node prints as it refuses to start, which must hold no password. */
export async function failureToStart(
  env: Environment,
  config: Config = configFor({ url: "http://127.0.0.1:1" }),
  dataDir = scratchDir(),
): Promise<string> {
  const files = ["--data-dir", dataDir, "--config", writeConfig(config)];
  const run = await runWeir(["serve", "--port", "0", ...files], env);
  assert.equal(run.exit, 1, run.output);
  assert.doesNotMatch(run.output, /hunter2|redis-secret|database-secret/);
  return run.stderr;
}

export async function startNodes(t: TestContext, options: NodesOptions) {
  const { count = 3, env, envs = [] } = options;
  const provider = await startProvider(t, options.provider);
  const sections = typeof options.config === "function" ? options.config(provider) : options.config;
  const config = configFor(provider, sections);
  const DATABASE_URL = env.DATABASE_URL ?? (await newDatabase());
  const nodes = await parallel(count, (i) =>
    startWeir(t, { config, env: { DATABASE_URL, ...env, ...envs[i] } }),
  );
  for (const node of nodes) {
    await until(async () => (await metric(node, "weir_redis_nodes")) === count, "all have joined");
  }
  const makeKey = async (fields: object) => {
    const key = await nodes[0].makeKey(fields);
    for (const node of nodes) {
      await until(
        async () => (await node.get("/v1/usage", key)).status === 200,
        "the key is known",
      );
    }
    return key;
  };
  return { nodes, provider, makeKey };
}

/** Keeps a few calls running on each node, for a minute at most. */
export class Traffic {
  readonly calls: Call[] = [];
  private endsAt = performance.now() + 60_000;
  private readonly callers: Promise<unknown>;

  constructor(nodes: Weir[], key: string) {
    this.callers = parallel(3 * nodes.length, async (i) => {
      while (performance.now() < this.endsAt) {
        const fields = { max_tokens: 10, stream: i % 2 === 0, mock: { delayMs: 5 } };
        const call = await nodes[i % nodes.length].beginChat(key, fields).done;
        this.calls.push(call);
        if (call.status === 0) return;
        if (call.status !== 200) await sleep(20);
      }
    });
  }

  get served(): Call[] {
    return this.calls.filter((call) => call.status === 200 && call.complete);
  }

  async untilMoreAreServed(count = 60): Promise<void> {
    const target = this.served.length + count;
    await until(() => this.served.length >= target, `${count} more calls are served`);
  }

  async stop(): Promise<void> {
    this.endsAt = 0;
    await this.callers;
    const hung = this.calls.filter((call) => call.error?.message.startsWith("No answer"));
    assert.equal(hung.length, 0, "calls hung");
  }
}
