// CPU for a proxied request and for a streamed event, beside nginx on the same core.
import { BASE_LIMITS } from "../support/accounts.ts";
import type { Bench, Scenario } from "../support/bench.ts";
import { briefRun, type Contest, compare, countingEveryPrompt } from "../support/contest.ts";
import { type Figure, shownBytes } from "../support/figures.ts";
import { streamPieces } from "../support/replies.ts";
import { chatBodies } from "../support/texts.ts";
import { startPacedUpstream, startUpstreamFor } from "../support/upstreams.ts";
import { CONNECTIONS, Load } from "../support/wrk.ts";

// What is left of the quota is always under ten bodies, so every prompt is counted, and each key
// makes too few calls to spend it.
function closeToQuota(
  bytes: number,
  requests: number,
): Pick<Contest, "limits" | "keys" | "rounds"> {
  const limits = [...BASE_LIMITS, { unit: "tokens", per: "day", limit: 9 * bytes }];
  return { limits, keys: Math.max(CONNECTIONS, Math.ceil(requests / 3)), rounds: 5 };
}

async function wholeResponses(bench: Bench, bytes: number): Promise<Figure[]> {
  const name = `CPU a request, ${shownBytes(bytes)}`;
  const upstream = await startUpstreamFor(bench, bytes);
  const contest = { upstream, load: new Load(bench, { bodies: chatBodies(bytes) }) };
  const brief = briefRun(bench, bytes);
  const counted = Math.ceil(brief / 2);
  return [
    await compare(bench, { ...contest, name, requests: 4 * brief, atMost: 1 }),
    await compare(bench, {
      ...contest,
      name: `${name}, close to a rate`,
      requests: counted,
      ...countingEveryPrompt(bytes),
    }),
    await compare(bench, {
      ...contest,
      name: `${name}, close to a quota`,
      requests: counted,
      ...closeToQuota(bytes, counted),
    }),
  ];
}

async function streams(bench: Bench): Promise<Figure> {
  const events = bench.jobSize(200, 50);
  const upstream = await startPacedUpstream(bench, { pieces: streamPieces(events) });
  const bodies = chatBodies(1000, { stream: true });
  const load = new Load(bench, { bodies, expect: "data: %[DONE%]" });
  const name = "CPU a streamed event";
  return compare(bench, { name, upstream, load, requests: CONNECTIONS, events, atMost: 1 });
}

export const proxy: Scenario = async (bench) => [
  ...(await wholeResponses(bench, bench.jobSize(1000))),
  ...(await wholeResponses(bench, bench.jobSize(100_000))),
  await streams(bench),
];
