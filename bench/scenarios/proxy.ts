// CPU for a proxied request and for a streamed event, beside nginx on the same core.
import { fileURLToPath } from "node:url";
import { parallel } from "../../tests/e2e/support/wait.ts";
import { BASE_LIMITS, CONCURRENT, REQUESTS, TOKENS } from "../support/accounts.ts";
import type { Bench, Scenario } from "../support/bench.ts";
import { LOAD_CORE } from "../support/cores.ts";
import { type Figure, interleave, median, shown, spread } from "../support/figures.ts";
import { Gateway } from "../support/gateway.ts";
import { startCannedUpstream, startNginxProxy } from "../support/nginx.ts";
import { chatBodies } from "../support/texts.ts";
import { CONNECTIONS, Load } from "../support/wrk.ts";

const TARGET = 1.5;

interface Contest {
  name: string;
  upstream: string;
  load: Load;
  /** In one run. */
  requests: number;
  limits?: object[];
  keys?: number;
  /** In each response, if it is a stream. */
  events?: number;
  atMost?: number;
}

export async function compare(bench: Bench, contest: Contest): Promise<Figure> {
  const { name, upstream, load, requests, limits = BASE_LIMITS, events, atMost } = contest;
  const weir = await new Gateway(bench, { upstream }).start();
  const nginx = await startNginxProxy(bench, upstream, events !== undefined);
  const keys = await parallel(contest.keys ?? 1, () => weir.makeKey({ limits }));
  const rounds = bench.size(7, 1);
  const warmUp = Math.ceil(requests / 4);

  for (const server of [weir, nginx]) await load.send(server, keys, warmUp);
  const [ours, theirs] = await interleave(
    rounds,
    async () => (await load.cost(weir, keys, requests)) / (events ?? 1),
    async () => (await load.cost(nginx, keys, requests)) / (events ?? 1),
  );
  await weir.expectEntries(warmUp + rounds * requests);
  for (const { program } of [weir, nginx]) await program.stop("SIGKILL");

  const micros = (samples: number[]) => `${shown(median(samples))} µs (${spread(samples)})`;
  const note = `weir ${micros(ours)}, nginx ${micros(theirs)}`;
  return { name, value: median(ours) / median(theirs), unit: "× nginx", atMost, note };
}

// A prompt is counted when its bytes exceed a tenth of a limit's room. A bucket of six bodies
// always forces that. It refills at once, and with a key a connection it has room for every call.
export function countingEveryPrompt(bytes: number): Pick<Contest, "limits" | "keys"> {
  return { limits: [REQUESTS, { ...TOKENS, burst: 6 * bytes }, CONCURRENT], keys: CONNECTIONS };
}

async function wholeResponses(bench: Bench): Promise<Figure[]> {
  const upstream = await startCannedUpstream(bench);
  const figures: Figure[] = [];
  for (const [kilobytes, plain, counted] of [
    [1, bench.size(30_000, 4000), bench.size(15_000, 2000)],
    [100, bench.size(6000, 1000), bench.size(800, 200)],
  ]) {
    const bytes = kilobytes * 1000;
    const load = new Load(bench, { bodies: chatBodies(bytes) });
    const name = `CPU a request, ${kilobytes} KB`;
    figures.push(
      await compare(bench, { name, upstream, load, requests: plain, atMost: TARGET }),
      await compare(bench, {
        name: `${name}, every prompt counted`,
        upstream,
        load,
        requests: counted,
        ...countingEveryPrompt(bytes),
      }),
    );
  }
  return figures;
}

async function streams(bench: Bench): Promise<Figure> {
  const events = bench.size(200, 50);
  const script = fileURLToPath(new URL("../support/paced-upstream.ts", import.meta.url));
  const provider = bench.start(
    [process.execPath, ...process.execArgv, script, `${events}`],
    LOAD_CORE,
  );
  const upstream = await provider.printed(/^(\S+)\n/);
  const bodies = chatBodies(1000, { stream: true });
  const load = new Load(bench, { bodies, expect: "data: %[DONE%]" });
  const name = "CPU a streamed event";
  return compare(bench, { name, upstream, load, requests: CONNECTIONS, events, atMost: 1.25 });
}

export const proxy: Scenario = async (bench) => [
  ...(await wholeResponses(bench)),
  await streams(bench),
];
