// What sharing limits through Redis costs: weir's CPU beside a single node's, and Redis's own.
import { Call } from "../../tests/e2e/support/http.ts";
import { newDatabase, Postgres, sql, unusedPort } from "../../tests/e2e/support/postgres.ts";
import { MockProvider } from "../../tests/e2e/support/provider.ts";
import { parallel, serial, until } from "../../tests/e2e/support/wait.ts";
import { BASE_LIMITS } from "../support/accounts.ts";
import type { Bench, Scenario } from "../support/bench.ts";
import { LOAD_CORE } from "../support/cores.ts";
import { type Figure, interleave, median, shown, summary } from "../support/figures.ts";
import { Gateway, MASTER_KEY } from "../support/gateway.ts";
import { startCannedUpstream } from "../support/nginx.ts";
import type { Program } from "../support/program.ts";
import { chatBodies } from "../support/texts.ts";
import { Load } from "../support/wrk.ts";

const MANY_KEYS = 1000;

interface Stores {
  postgres: Postgres;
  redis: Program;
  redisUrl: string;
}

async function startClusterNode(bench: Bench, stores: Stores, upstream: string) {
  const database_url = await newDatabase(stores.postgres);
  const general_settings = { master_key: MASTER_KEY, database_url, redis_url: stores.redisUrl };
  const node = await new Gateway(bench, { upstream, config: { general_settings } }).start();
  return { node, databaseUrl: database_url };
}

/** Script calls from sending a request until the provider has it. The median hides heartbeats. */
async function roundTrips(bench: Bench, stores: Stores): Promise<Figure> {
  const provider = await MockProvider.start({ behaviour: { hold: true } });
  const { node } = await startClusterNode(bench, stores, new URL(provider.url).origin);
  const key = await node.makeKey({ limits: BASE_LIMITS });
  const scriptCalls = async () => {
    const { text } = await new Call("GET", `${node.url}/metrics`, { key: MASTER_KEY }).done;
    return Number(/^weir_redis_script_calls_total (\d+)$/m.exec(text)?.[1]);
  };
  const [body] = chatBodies(1000);
  const trips = await serial(bench.size(101, 21), async () => {
    const before = await scriptCalls();
    const call = new Call("POST", `${node.url}/v1/chat/completions`, { key, body });
    await until(() => provider.active === 1);
    const after = await scriptCalls();
    provider.release();
    await call.done;
    return after - before;
  }).finally(() => provider.stop());
  await node.program.stop("SIGKILL");
  return { name: "Redis round trips before the upstream call", value: median(trips), atMost: 1 };
}

async function costs(bench: Bench, stores: Stores, keyCount: number): Promise<Figure[]> {
  const upstream = await startCannedUpstream(bench);
  const single = await new Gateway(bench, { upstream }).start();
  const { node, databaseUrl } = await startClusterNode(bench, stores, upstream);
  const makeKeys = (weir: Gateway) =>
    parallel(keyCount, () => weir.makeKey({ limits: BASE_LIMITS }));
  const [singleKeys, nodeKeys] = [await makeKeys(single), await makeKeys(node)];
  const load = new Load(bench, { bodies: chatBodies(1000) });
  const rounds = bench.size(5, 3);
  const requests = bench.size(20_000, 5000);
  await load.send(single, singleKeys, requests);
  await load.send(node, nodeKeys, requests);

  const perRedisCore: number[] = [];
  const [alone, shared] = await interleave(
    rounds,
    () => load.cost(single, singleKeys, requests),
    async () => {
      const before = stores.redis.cpuMicros;
      const micros = await load.cost(node, nodeKeys, requests);
      perRedisCore.push((requests * 1e6) / (stores.redis.cpuMicros - before));
      return micros;
    },
  );
  await single.expectEntries((rounds + 1) * requests);
  const entries = Number(sql(databaseUrl, "SELECT count(*) FROM entries WHERE outcome = 0"));
  if (entries !== (rounds + 1) * requests) throw new Error(`PostgreSQL has ${entries} entries`);
  for (const { program } of [single, node]) await program.stop("SIGKILL");

  const keys = keyCount === 1 ? "one key" : `${shown(keyCount)} keys`;
  return [
    {
      name: `A node's CPU a request, ${keys}`,
      value: median(shared) / median(alone),
      unit: "× single node",
      atMost: 1.5,
      note: `${shown(median(shared))} µs against ${shown(median(alone))} µs`,
    },
    {
      name: `Requests a Redis core, ${keys}`,
      unit: "/s",
      atLeast: 20_000,
      ...summary(perRedisCore),
    },
  ];
}

export const redis: Scenario = async (bench) => {
  const port = await unusedPort();
  const command = ["redis-server", "--bind", "127.0.0.1", "--port", `${port}`, "--save", ""];
  const server = bench.start(command, LOAD_CORE);
  await server.printed(/(Ready) to accept/);
  const postgres = await Postgres.start([]);
  const stores = { postgres, redis: server, redisUrl: `redis://127.0.0.1:${port}` };
  try {
    return [
      await roundTrips(bench, stores),
      ...(await costs(bench, stores, 1)),
      ...(await costs(bench, stores, MANY_KEYS)),
    ];
  } finally {
    postgres.dispose();
  }
};
