// Private Redis servers on loopback. WEIR_REDIS_SERVER names another program, such as valkey-server.
import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import net from "node:net";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { scratchDir } from "./files.ts";
import { unusedPort } from "./postgres.ts";
import { listen } from "./servers.ts";
import { parallel, serial, until } from "./wait.ts";

export const REDIS_PASSWORD = `redis-secret-${randomBytes(12).toString("hex")}`;
const SERVER = process.env.WEIR_REDIS_SERVER ?? "redis-server";

/** A server that saves nothing. It ends with its test, or else with this process. */
export class Redis {
  private child: ChildProcess | undefined;
  private readonly dir = scratchDir();
  private readonly killAtExit = () => this.signal("SIGKILL");

  private constructor(
    readonly port: number,
    private readonly settings: string[],
  ) {
    process.setMaxListeners(process.getMaxListeners() + 1).once("exit", this.killAtExit);
  }

  /** `settings` are lines of redis.conf. With one for Sentinel, it is a sentinel. */
  static async start(t?: TestContext, settings: string[] = []): Promise<Redis> {
    const redis = new Redis(await unusedPort(), settings);
    t?.after(() => redis.stop());
    await redis.start();
    return redis;
  }

  get url(): string {
    return `redis://:${REDIS_PASSWORD}@127.0.0.1:${this.port}`;
  }

  get pid(): number {
    return this.child?.pid ?? 0;
  }

  async start(): Promise<void> {
    const isSentinel = this.settings.some((line) => line.startsWith("sentinel"));
    const own = ['save ""', `masterauth ${REDIS_PASSWORD}`, "repl-diskless-sync-delay 0"];
    const address = ["bind 127.0.0.1", `port ${this.port}`, `requirepass ${REDIS_PASSWORD}`];
    const file = join(this.dir, "redis.conf");
    writeFileSync(file, [...address, ...(isSentinel ? [] : own), ...this.settings].join("\n"));
    const args = isSentinel ? [file, "--sentinel"] : [file];
    const child = spawn(SERVER, args, { cwd: this.dir, stdio: "ignore" });
    this.child = child;
    child.unref();
    await until(() => {
      if (child.exitCode !== null) throw new Error(`${SERVER} did not start`);
      return this.ask("PING") === "PONG";
    }, `${SERVER} answers`);
  }

  /** What redis-cli prints. */
  ask(...words: (string | number)[]): string {
    const args = ["-h", "127.0.0.1", "-p", this.port, ...words].map(String);
    const env = { ...process.env, REDISCLI_AUTH: REDIS_PASSWORD };
    return spawnSync("redis-cli", args, { env, encoding: "utf8" }).stdout.trim();
  }

  signal(signal: NodeJS.Signals): void {
    this.child?.kill(signal);
  }

  async stop(): Promise<void> {
    this.signal("SIGKILL");
    await until(() => this.child?.signalCode ?? this.child?.exitCode !== null, `${SERVER} ends`);
  }

  async untilReplicating(): Promise<void> {
    await until(() => this.ask("INFO").includes("master_link_status:up"), "the replica is in step");
  }
}

let sharedServer: Promise<Redis> | undefined;

/** One server for this process. Each database has counters of its own there. */
export async function sharedRedisUrl(): Promise<string> {
  sharedServer ??= Redis.start();
  return (await sharedServer).url;
}

export async function emptySharedRedis(): Promise<void> {
  (await sharedServer)?.ask("FLUSHALL");
}

/** A primary, its replica and a sentinel, with the variables that lead weir to them. */
export async function startSentinel(t: TestContext) {
  const primary = await Redis.start(t);
  const replica = await Redis.start(t, [`replicaof 127.0.0.1 ${primary.port}`]);
  await replica.untilReplicating();
  const sentinel = await Redis.start(t, [
    `sentinel monitor main 127.0.0.1 ${primary.port} 1`,
    `sentinel auth-pass main ${REDIS_PASSWORD}`,
    "sentinel down-after-milliseconds main 1000",
    "sentinel failover-timeout main 2000",
  ]);
  const knowsReplica = () =>
    /master-link-status\nok/.test(sentinel.ask("SENTINEL", "SLAVES", "main"));
  await until(knowsReplica, "the sentinel knows the replica");
  const env = {
    REDIS_SENTINEL_NODES: JSON.stringify([["127.0.0.1", sentinel.port]]),
    REDIS_SERVICE_NAME: "main",
    REDIS_SENTINEL_PASSWORD: REDIS_PASSWORD,
    REDIS_PASSWORD,
  };
  return { primary, replica, env };
}

/** A Redis Cluster of three primaries, each with this many replicas. */
export async function startRedisCluster(t: TestContext, replicas = 0): Promise<Redis[]> {
  const settings = ["cluster-enabled yes", "cluster-node-timeout 1500"];
  const servers = await serial(3 * (replicas + 1), async () =>
    Redis.start(t, [...settings, `cluster-port ${await unusedPort()}`]),
  );
  const addresses = servers.map(({ port }) => `127.0.0.1:${port}`);
  const create = ["--cluster", "create", ...addresses, "--cluster-replicas", `${replicas}`];
  const env = { ...process.env, REDISCLI_AUTH: REDIS_PASSWORD };
  execFileSync("redis-cli", [...create, "--cluster-yes"], { env, stdio: "pipe" });
  await parallel(servers.length, (i) =>
    until(() => servers[i].ask("CLUSTER", "INFO").includes("state:ok"), "the cluster is whole"),
  );
  return servers;
}

/** Hands a key's slot to another primary, as resharding does. */
export function moveSlot(key: string, from: Redis, to: Redis): void {
  const slot = from.ask("CLUSTER", "KEYSLOT", key);
  const [fromId, toId] = [from, to].map((server) => server.ask("CLUSTER", "MYID"));
  to.ask("CLUSTER", "SETSLOT", slot, "IMPORTING", fromId);
  from.ask("CLUSTER", "SETSLOT", slot, "MIGRATING", toId);
  from.ask("MIGRATE", "127.0.0.1", to.port, key, 0, 5000, "AUTH", REDIS_PASSWORD);
  for (const server of [to, from]) server.ask("CLUSTER", "SETSLOT", slot, "NODE", toId);
}

/** Relays to Redis. While `dropEvery` is set, it cuts a connection in place of each such reply. */
export async function startRedisRelay(t: TestContext, redis: Redis) {
  const relay = { url: "", dropEvery: 0, dropped: 0 };
  let replies = 0;
  const server = net.createServer({ noDelay: true }, (caller) => {
    const target = net.connect({ host: "127.0.0.1", port: redis.port, noDelay: true });
    for (const event of ["error", "close"]) target.on(event, () => caller.destroy());
    caller.on("close", () => target.destroy()).pipe(target);
    target.on("data", (bytes) => {
      if (++replies % relay.dropEvery !== 0) return void caller.write(bytes);
      relay.dropped++;
      caller.destroy();
    });
  });
  relay.url = redis.url.replace(/\d+$/, `${await listen(t, server)}`);
  return relay;
}
