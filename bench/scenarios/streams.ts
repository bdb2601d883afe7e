// Resident memory with thousands of streams open, beside nginx.
import http from "node:http";
import { Call } from "../../tests/e2e/support/http.ts";
import { parallel, until } from "../../tests/e2e/support/wait.ts";
import { BASE_LIMITS } from "../support/accounts.ts";
import type { Bench, Scenario } from "../support/bench.ts";
import { type Figure, shown, shownBytes } from "../support/figures.ts";
import { Gateway } from "../support/gateway.ts";
import { startNginxProxy } from "../support/nginx.ts";
import { streamPieces } from "../support/replies.ts";
import { chatBodies } from "../support/texts.ts";
import { startPacedUpstream } from "../support/upstreams.ts";
import { CONNECTIONS, SERIAL, type Server } from "../support/wrk.ts";

const PAUSE_MS = 3000;
const EVENTS_MAX = 200;

interface Crowd {
  upstream: string;
  key: string;
  bodies: string[];
  count: number;
}

/** Opens the streams, lets each have a second event, and ends them. Gives the peak in megabytes. */
async function peakWith(server: Server, { upstream, key, bodies, count }: Crowd): Promise<number> {
  const agent = new http.Agent();
  const calls: Call[] = [];
  await parallel(CONNECTIONS, async () => {
    while (calls.length < count) {
      const body = bodies[calls.length % bodies.length].replace(SERIAL, `${calls.length}`);
      const call = new Call("POST", `${server.url}/v1/chat/completions`, { key, body, agent });
      calls.push(call);
      await call.untilEvents(1);
    }
  });
  await calls[count - 1].untilEvents(2);
  if (calls.some((call) => call.ended)) throw new Error("a stream ended early");
  const peak = server.program.megabytes("VmHWM");

  await new Call("GET", upstream).done;
  await until(() => calls.every((call) => call.ended), "the streams end");
  if (!calls.every((call) => call.events.at(-1) === "[DONE]")) throw new Error("a stream broke");
  return peak;
}

async function rowOf(bench: Bench, upstream: string, bytes: number): Promise<Figure> {
  const count = bench.size(9000, 300);
  const weir = await new Gateway(bench, { upstream }).start();
  const key = await weir.makeKey({ limits: BASE_LIMITS });
  const crowd = { upstream, key, count, bodies: chatBodies(bytes, { stream: true }) };
  const value = await peakWith(weir, crowd);
  await weir.expectEntries(count);
  await weir.program.stop("SIGKILL");

  const nginx = await startNginxProxy(bench, upstream, { streams: true, spools: true });
  const theirs = await peakWith(nginx, crowd);
  await nginx.program.stop("SIGKILL");
  const name = `Resident memory, ${shown(count)} open streams, ${shownBytes(bytes)} prompts`;
  return { name, value, unit: "MB", note: `the peak; nginx ${shown(theirs)} MB` };
}

export const streams: Scenario = async (bench) => {
  const upstream = await startPacedUpstream(bench, {
    pieces: streamPieces(EVENTS_MAX),
    pauseMs: PAUSE_MS,
  });
  return [
    { ...(await rowOf(bench, upstream, bench.jobSize(1000))), atMost: 200 },
    { ...(await rowOf(bench, upstream, bench.jobSize(100_000))), atMost: 400 },
  ];
};
