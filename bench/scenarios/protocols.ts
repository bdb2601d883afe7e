// CPU for a call in each protocol, whole and streamed, at three sizes, beside nginx.
import type { Bench, Scenario } from "../support/bench.ts";
import { briefRun, compare } from "../support/contest.ts";
import { type Figure, shownBytes } from "../support/figures.ts";
import { PROTOCOLS, type Protocol } from "../support/protocols.ts";
import { bodiesOf } from "../support/texts.ts";
import { startPacedUpstream, startUpstreamFor } from "../support/upstreams.ts";
import { Load } from "../support/wrk.ts";

const SIZES = [1000, 100_000, 4_000_000];
const EVENTS = 20;
const STREAMS_A_RUN_MAX = 128;

async function rowsOf(bench: Bench, title: string, protocol: Protocol, bytes: number) {
  const { path, model, stream } = protocol;
  const name = `CPU a request, ${title}, ${shownBytes(bytes)}`;
  const requests = briefRun(bench, bytes);
  const contest = { rounds: 5, gateway: { model, maxBodyBytes: 2 * bytes } };
  const bodies = bodiesOf(bytes, protocol.request);
  const whole = await compare(bench, {
    ...contest,
    name,
    upstream: await startUpstreamFor(bench, bytes, { reply: protocol.whole(bytes) }),
    load: new Load(bench, { path, bodies }),
    requests,
    atMost: bytes <= 100_000 ? 1 : undefined,
  });
  if (!stream) return [whole];

  const streaming = bodies.map((body) => `${body.slice(0, -1)},"stream":true}`);
  const streamed = await compare(bench, {
    ...contest,
    name: `${name}, streamed`,
    upstream: await startPacedUpstream(bench, { pieces: stream.pieces(EVENTS) }),
    load: new Load(bench, { path, bodies: streaming, expect: stream.end }),
    requests: Math.min(requests, STREAMS_A_RUN_MAX),
    events: 1,
  });
  return [whole, streamed];
}

export const protocols: Scenario = async (bench) => {
  const figures: Figure[] = [];
  for (const [title, protocol] of Object.entries(PROTOCOLS)) {
    for (const size of SIZES) {
      figures.push(...(await rowsOf(bench, title, protocol, bench.jobSize(size))));
    }
  }
  return figures;
};
