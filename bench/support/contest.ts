// Weir's CPU under some load, beside that of nginx on the same core.
import type { Certificate } from "../../tests/e2e/support/files.ts";
import { parallel } from "../../tests/e2e/support/wait.ts";
import { BASE_LIMITS, CONCURRENT, REQUESTS, TOKENS } from "./accounts.ts";
import type { Bench } from "./bench.ts";
import { type Figure, interleave, median, shown, spread } from "./figures.ts";
import { Gateway, type GatewayOptions } from "./gateway.ts";
import { startNginxProxy } from "./nginx.ts";
import { CONNECTIONS, type Load } from "./wrk.ts";

export interface Contest {
  name: string;
  upstream: string;
  load: Load;
  /** In one run. */
  requests: number;
  /** Default 7. */
  rounds?: number;
  limits?: object[];
  keys?: number;
  /** For a stream: among how many events its cost is shared. */
  events?: number;
  /** What both serve HTTPS with, and what both trust the upstream by. */
  tls?: { serves?: Certificate; trusts?: Certificate };
  gateway?: GatewayOptions;
  atMost?: number;
}

export const micros = (samples: number[]) => `${shown(median(samples))} µs (${spread(samples)})`;

export async function compare(bench: Bench, contest: Contest): Promise<Figure> {
  const { name, upstream, load, requests, limits = BASE_LIMITS, events, tls, atMost } = contest;
  const weir = await new Gateway(bench, { upstream, ...tls, ...contest.gateway }).start();
  const nginx = await startNginxProxy(bench, upstream, { streams: events !== undefined, ...tls });
  const keys = await parallel(contest.keys ?? 1, () =>
    weir.makeKey({ limits, priority: "critical" }),
  );
  const rounds = bench.size(contest.rounds ?? 7, 1);
  const warmUp = Math.ceil(requests / 4);

  for (const server of [weir, nginx]) await load.send(server, keys, warmUp);
  const [ours, theirs] = await interleave(
    rounds,
    async () => (await load.cost(weir, keys, requests)) / (events ?? 1),
    async () => (await load.cost(nginx, keys, requests)) / (events ?? 1),
  );
  await weir.expectEntries(warmUp + rounds * requests);
  for (const { program } of [weir, nginx]) await program.stop("SIGKILL");

  const note = `weir ${micros(ours)}, nginx ${micros(theirs)}`;
  return { name, value: median(ours) / median(theirs), unit: "× nginx", atMost, note };
}

// A prompt is counted when its bytes exceed a tenth of a limit's room. A bucket of six bodies
// always forces that. It refills at once, and with a key a connection it has room for every call.
export function countingEveryPrompt(bytes: number): Pick<Contest, "limits" | "keys"> {
  return { limits: [REQUESTS, { ...TOKENS, burst: 6 * bytes }, CONCURRENT], keys: CONNECTIONS };
}

/** Enough requests of this size for a run of about a quarter of a second. */
export function briefRun(bench: Bench, bytes: number): number {
  return Math.max(4, Math.round(bench.size(200e6, 20e6) / (bytes + 30_000)));
}
