// The time that weir adds to a call at a steady rate, the durable commit included, beside nginx.
import { BASE_LIMITS } from "../support/accounts.ts";
import { built, type Scenario } from "../support/bench.ts";
import { LOAD_CORE } from "../support/cores.ts";
import { type Figure, interleave, median, quantile, shown, spread } from "../support/figures.ts";
import { Gateway } from "../support/gateway.ts";
import { startCannedUpstream, startNginxProxy } from "../support/nginx.ts";
import { chatBodies } from "../support/texts.ts";

const PER_SECOND = 10_000;

export const latency: Scenario = async (bench) => {
  const upstream = await startCannedUpstream(bench);
  const weir = await new Gateway(bench, { upstream }).start();
  const nginx = await startNginxProxy(bench, upstream);
  const key = await weir.makeKey({ limits: BASE_LIMITS });
  const bodies = chatBodies(1000).join("\n");
  const rounds = bench.size(7, 1);
  const requests = bench.jobSize(20_000, 3000);
  const milliseconds = async (url: string): Promise<number[]> => {
    const command = [
      built("latency_bench"),
      new URL(url).port,
      key,
      `${PER_SECOND}`,
      `${requests}`,
    ];
    const output = await bench.start(command, LOAD_CORE).output(bodies);
    return output.trim().split("\n").map(Number);
  };

  const direct = await milliseconds(upstream);
  for (const { url } of [weir, nginx]) await milliseconds(url);
  const [ours, theirs] = await interleave(
    rounds,
    () => milliseconds(weir.url),
    () => milliseconds(nginx.url),
  );
  await weir.expectEntries((rounds + 1) * requests);

  const figure = (percentile: number): Figure => {
    const of = (run: number[]) => quantile(run, percentile / 100);
    const text = (runs: number[][]) =>
      `${shown(median(runs.map(of)))} ms (${spread(runs.map(of))})`;
    return {
      name: `p${percentile} at ${shown(PER_SECOND)} requests a second`,
      value: median(ours.map(of)) - median(theirs.map(of)),
      unit: "ms over nginx",
      note: `weir ${text(ours)}, nginx ${text(theirs)}, no proxy ${shown(of(direct))} ms`,
    };
  };
  return [figure(50), { ...figure(99), atMost: 1 }];
};
