// CPU for a request over TLS on either side, and on a connection of its own, beside nginx.
import { makeCertificate } from "../../tests/e2e/support/files.ts";
import type { Scenario } from "../support/bench.ts";
import { briefRun, compare } from "../support/contest.ts";
import { type Figure, shownBytes } from "../support/figures.ts";
import { chatBodies } from "../support/texts.ts";
import { startUpstreamFor } from "../support/upstreams.ts";
import { Load } from "../support/wrk.ts";

const HANDSHAKES_A_RUN_MAX = 256;

export const connections: Scenario = async (bench) => {
  const certificate = makeCertificate();
  const ways = [
    { way: "a new connection", closes: true },
    { way: "TLS to the caller", serves: certificate },
    { way: "TLS to the upstream", trusts: certificate },
    { way: "a new TLS connection", serves: certificate, closes: true },
  ];
  const figures: Figure[] = [];
  for (const bytes of [bench.jobSize(1000), bench.jobSize(100_000)]) {
    const bodies = chatBodies(bytes);
    for (const { way, closes, serves, trusts } of ways) {
      const brief = briefRun(bench, bytes);
      const figure = await compare(bench, {
        name: `CPU a request, ${shownBytes(bytes)}, ${way}`,
        upstream: await startUpstreamFor(bench, bytes, { serves: trusts }),
        // 64 handshakes at once can delay the loop enough for weir to shed other priorities.
        load: new Load(bench, { bodies, closes, priority: "CRITICAL" }),
        requests: closes && serves ? Math.min(brief, HANDSHAKES_A_RUN_MAX) : brief,
        rounds: 5,
        tls: { serves, trusts },
      });
      figures.push(figure);
    }
  }
  return figures;
};
