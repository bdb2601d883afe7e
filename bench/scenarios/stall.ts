// How long an event of one stream can wait while the same worker takes in and counts a huge prompt.
import { once } from "node:events";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Call, ok } from "../../tests/e2e/support/http.ts";
import type { Scenario } from "../support/bench.ts";
import { countingEveryPrompt } from "../support/contest.ts";
import { median, millisecondsOf, shown, spread } from "../support/figures.ts";
import { Gateway } from "../support/gateway.ts";
import { COMPLETION, streamPieces } from "../support/replies.ts";
import { chatBodies } from "../support/texts.ts";
import { SERIAL } from "../support/wrk.ts";

const PATH = "/v1/chat/completions";
const [EVENT] = streamPieces(2);

type Arrival = [IncomingMessage, ServerResponse];

const nextRequest = (provider: http.Server) => once(provider, "request") as Promise<Arrival>;

/** Opens a stream through weir. Gives a function that times one event from provider to caller. */
async function openStream(weir: Gateway, provider: http.Server): Promise<() => Promise<number>> {
  const headers = { authorization: `Bearer ${await weir.makeKey({})}` };
  const request = http.request(weir.url + PATH, { method: "POST", headers });
  request.end(chatBodies(1000, { stream: true })[0]);
  const [, source] = await nextRequest(provider);
  source.writeHead(200, { "content-type": "text/event-stream" }).write(EVENT);
  const [stream] = await once(request, "response");
  await once(stream, "data");
  // The stream is cut when the scenario ends.
  for (const end of [request, stream]) end.on("error", () => {});
  return () =>
    millisecondsOf(() => {
      source.write(EVENT);
      return once(stream, "data");
    });
}

/** Sends each event as soon as the last has arrived, so that no stall falls between two. */
async function longestUntil(end: Promise<unknown>, timeEvent: () => Promise<number>) {
  let hasEnded = false;
  const watch = async () => {
    let longest = 0;
    while (!hasEnded) longest = Math.max(longest, await timeEvent());
    return longest;
  };
  const ending = end.finally(() => {
    hasEnded = true;
  });
  return (await Promise.all([watch(), ending]))[0];
}

export const stall: Scenario = async (bench) => {
  const bytes = bench.jobSize(4_000_000);
  const provider = http.createServer({ noDelay: true }).listen(0, "127.0.0.1").unref();
  await once(provider, "listening");
  const upstream = `http://127.0.0.1:${(provider.address() as AddressInfo).port}`;
  const weir = await new Gateway(bench, { upstream, maxBodyBytes: 2 * bytes }).start();
  const key = await weir.makeKey({ limits: countingEveryPrompt(bytes).limits });
  const timeEvent = await openStream(weir, provider);
  const [prompt] = chatBodies(bytes);
  const rounds = bench.size(21, 3);
  const [busy, idle, lengths]: number[][] = [[], [], []];

  await longestUntil(sleep(200), timeEvent);
  for (let round = 0; round < rounds; round++) {
    const body = Buffer.from(prompt.replace(SERIAL, `${round}`));
    const started = performance.now();
    const call = new Call("POST", weir.url + PATH, { key, body });
    const arrival = nextRequest(provider);
    // Weir calls the provider once it has counted.
    busy.push(await longestUntil(Promise.race([arrival, call.done.then(ok)]), timeEvent));
    lengths.push(performance.now() - started);
    const [request, response] = await arrival;
    await once(request.resume(), "end");
    response.writeHead(200, { "content-type": "application/json" }).end(COMPLETION);
    ok(await call.done);
    idle.push(await longestUntil(sleep(lengths[round]), timeEvent));
  }
  await weir.expectEntries(rounds);

  const note =
    `middle half of ${rounds}: ${spread(busy)}, worst ${shown(Math.max(...busy))}; ` +
    `a prompt takes ${shown(median(lengths))} ms; with none, ${shown(median(idle))} ms`;
  const name = `Longest wait of an event during a ${bytes / 1e6} MB count`;
  return [{ name, value: median(busy), unit: "ms", atMost: 2, note }];
};
