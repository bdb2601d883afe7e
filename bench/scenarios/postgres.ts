// What a charge costs PostgreSQL, and how soon a change reaches every node.
import { readFileSync } from "node:fs";
import { newDatabase, Postgres, sql } from "../../tests/e2e/support/postgres.ts";
import { Redis } from "../../tests/e2e/support/redis.ts";
import { parallel, serial, until } from "../../tests/e2e/support/wait.ts";
import { BASE_LIMITS, BUDGET, roomy } from "../support/accounts.ts";
import type { Bench, Scenario } from "../support/bench.ts";
import { type Figure, millisecondsOf, shown } from "../support/figures.ts";
import { Gateway, MASTER_KEY } from "../support/gateway.ts";
import { startCannedUpstream } from "../support/nginx.ts";
import { BATCH, settleBatches } from "../support/settling.ts";
import { chatBodies } from "../support/texts.ts";
import { CONNECTIONS, Load } from "../support/wrk.ts";

const KEYS = 100;
const TARGET_MICROS = 15;
const MICROS_A_TICK = 10_000;
const ENDED_CHILDRENS_TICKS = [15, 16]; // Fields of /proc/PID/stat.

/** Of the server and all its processes, those that have ended too. */
function cpuMicrosOf({ pid }: Postgres): number {
  const read = (path: string) => readFileSync(`/proc/${path}`, "utf8").trim().split(" ");
  const live = [pid, ...read(`${pid}/task/${pid}/children`)];
  const nanos = live.reduce((sum: number, id) => sum + Number(read(`${id}/schedstat`)[0]), 0);
  const stat = read(`${pid}/stat`);
  const ticks = ENDED_CHILDRENS_TICKS.reduce((sum, field) => sum + Number(stat[field]), 0);
  return nanos / 1000 + ticks * MICROS_A_TICK;
}

class Cluster {
  private constructor(
    private readonly postgres: Postgres,
    private readonly url: string,
    readonly nodes: Gateway[],
    readonly keys: string[],
  ) {}

  static async start(bench: Bench, postgres: Postgres, redis: Redis, size: number) {
    const upstream = await startCannedUpstream(bench);
    const database_url = await newDatabase(postgres);
    const general_settings = { master_key: MASTER_KEY, database_url, redis_url: redis.url };
    const options = { upstream, config: { general_settings } };
    const nodes = await serial(size, () => new Gateway(bench, options).start());
    const keys = await parallel(KEYS, () => nodes[0].makeKey({ limits: [...BASE_LIMITS, BUDGET] }));
    return new Cluster(postgres, database_url, nodes, keys);
  }

  /** Runs a job that makes exactly this many charges, and counts the checkpoint that they need. */
  async cost(name: string, charges: number, job: () => Promise<unknown>): Promise<Figure> {
    const number = (query: string) => Number(sql(this.url, query));
    const entries = () => number("SELECT count(*) FROM entries WHERE outcome = 0");
    const commits = () => number("SELECT count(DISTINCT xmin::text) FROM entries");
    const bytes = () => number("CHECKPOINT; SELECT pg_database_size(current_database())");
    const before = { entries: entries(), commits: commits(), bytes: bytes() };
    const cpuBefore = cpuMicrosOf(this.postgres);
    await job();
    const size = (bytes() - before.bytes) / charges;
    const value = (cpuMicrosOf(this.postgres) - cpuBefore) / charges;
    const added = entries() - before.entries;
    if (added !== charges) throw new Error(`PostgreSQL has ${added} new entries, not ${charges}`);
    const note = `${shown(charges / (commits() - before.commits))} a commit; ${shown(size)} bytes each`;
    return { name: `PostgreSQL's CPU a charge, ${name}`, value, unit: "µs", note };
  }

  async stop(): Promise<void> {
    for (const { program } of this.nodes) await program.stop("SIGKILL");
  }
}

/** Each of `senders` gets a load of its own, so a node that is named twice gets twice the calls. */
async function proxied(bench: Bench, cluster: Cluster, senders: Gateway[]): Promise<Figure> {
  const load = new Load(bench, { bodies: chatBodies(1000) });
  const send = (count: number) =>
    Promise.all(senders.map((node) => load.send(node, cluster.keys, count / senders.length)));
  await send(3000);
  const count = bench.size(60_000, 12_000);
  const nodes = cluster.nodes.length === 1 ? "one node" : `${cluster.nodes.length} nodes`;
  const name = `${nodes}, ${CONNECTIONS * senders.length} calls at once`;
  return { ...(await cluster.cost(name, count, () => send(count))), atMost: TARGET_MICROS };
}

async function reported(bench: Bench, cluster: Cluster): Promise<Figure[]> {
  const { nodes, keys } = cluster;
  const batches = bench.size(100, 10);
  const alone = bench.size(500, 100);
  const settleAlone = (index: number) => {
    const usage = { model: "gpt-4o", input_tokens: 900, output_tokens: 100 };
    return nodes[0].post("/meter/settle", { request_id: `${index}`, key: keys[0], ...usage });
  };
  const settleAll = () => settleBatches(nodes[0], keys, batches);
  return [
    {
      ...(await cluster.cost("batched settles", batches * BATCH, settleAll)),
      atMost: TARGET_MICROS,
    },
    await cluster.cost("settles one at a time", alone, () => serial(alone, settleAlone)),
  ];
}

async function spreadOfChange(bench: Bench, { nodes, keys: [key] }: Cluster): Promise<Figure> {
  const times = await serial(bench.size(20, 4), async (round) => {
    const limits = [roomy("requests", `${round + 2}s`)];
    await nodes[round % nodes.length].post("/key/update", { key, limits });
    const knows = async (node: Gateway) =>
      (await node.get("/v1/usage", key)).limits[0].per === `${round + 2}s`;
    return millisecondsOf(() => Promise.all(nodes.map((node) => until(() => knows(node)))));
  });
  const value = Math.max(...times);
  return { name: "A new limit reaches all nodes, at worst", value, unit: "ms", atMost: 1000 };
}

export const postgres: Scenario = async (bench) => {
  const [server, redis] = [await Postgres.start([]), await Redis.start()];
  try {
    const one = await Cluster.start(bench, server, redis, 1);
    const figures = [
      await proxied(bench, one, one.nodes),
      await proxied(bench, one, Array(4).fill(one.nodes[0])),
      ...(await reported(bench, one)),
    ];
    await one.stop();
    const three = await Cluster.start(bench, server, redis, 3);
    figures.push(await proxied(bench, three, three.nodes), await spreadOfChange(bench, three));
    await three.stop();
    return figures;
  } finally {
    server.dispose();
    await redis.stop();
  }
};
