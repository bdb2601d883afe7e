// CPU for a refusal, beside one by nginx's limit_req on the same core.
import type { Scenario } from "../support/bench.ts";
import { type Figure, interleave, median, shown } from "../support/figures.ts";
import { Gateway } from "../support/gateway.ts";
import { startCannedUpstream, startRefusingNginx } from "../support/nginx.ts";
import { chatBodies } from "../support/texts.ts";
import { Load } from "../support/wrk.ts";

export const refusals: Scenario = async (bench) => {
  const upstream = await startCannedUpstream(bench);
  const config = { overload: { shed_low_above: 0 } };
  const weir = await new Gateway(bench, { upstream, config }).start();
  const nginx = await startRefusingNginx(bench, upstream);
  const loadOf = (status: number) =>
    new Load(bench, { bodies: chatBodies(bench.jobSize(1000)), status, expect: "." });
  const limited = await weir.makeKey({ limits: [{ unit: "requests", per: "50m", limit: 1 }] });
  for (const server of [weir, nginx]) await loadOf(200).send(server, [limited], 1);

  const requests = bench.size(40_000, 4000);
  const figures: Figure[] = [];
  for (const [name, status, key] of [
    ["over a rate", 429, limited],
    ["shed", 503, await weir.makeKey({ priority: "low" })],
    ["unknown key", 401, "sk-nobody-has-this-key"],
  ] as const) {
    const [ours, theirs] = (
      await interleave(
        bench.size(5, 1),
        () => loadOf(status).cost(weir, [key], requests),
        () => loadOf(429).cost(nginx, [limited], requests),
      )
    ).map(median);
    const note = `weir ${shown(ours)} µs, nginx ${shown(theirs)} µs`;
    const value = ours / theirs;
    figures.push({ name: `CPU a refusal: ${name}`, value, unit: "× nginx", atMost: 1, note });
  }
  return figures;
};
