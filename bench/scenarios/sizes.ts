// CPU for requests of the sizes that production traces have, beside nginx.
import type { Bench, Scenario } from "../support/bench.ts";
import { briefRun, compare } from "../support/contest.ts";
import { type Figure, shownBytes } from "../support/figures.ts";
import { bodyMaker, chatRequest } from "../support/texts.ts";
import { readAzureInputs, readMooncake, WITHOUT_TRACES } from "../support/traces.ts";
import { startUpstreamFor } from "../support/upstreams.ts";
import { Load } from "../support/wrk.ts";

const BYTES_A_TOKEN = 4;
const ENVELOPE_BYTES = 160;

/** Evenly spaced quantiles, so that a few hundred have the whole trace's distribution, mixed up. */
function sample(values: number[], count: number): number[] {
  const sorted = [...values].sort((a, b) => a - b);
  const stride = 7919;
  const rank = (index: number) => (((index * stride) % count) + 0.5) / count;
  return Array.from(
    { length: count },
    (_, index) => sorted[Math.floor(rank(index) * sorted.length)],
  );
}

async function rowOf(bench: Bench, trace: string, inputs: number[]): Promise<Figure> {
  const sizes = sample(inputs, bench.size(400, 50)).map((tokens) =>
    bench.jobSize(ENVELOPE_BYTES + BYTES_A_TOKEN * tokens),
  );
  const mean = sizes.reduce((a, b) => a + b) / sizes.length;
  const largest = Math.max(...sizes);
  return compare(bench, {
    name: `CPU a request, ${trace}'s sizes: mean ${shownBytes(mean)}, up to ${shownBytes(largest)}`,
    upstream: await startUpstreamFor(bench, largest),
    load: new Load(bench, { bodies: sizes.map(bodyMaker(chatRequest)) }),
    // Every run sends each body equally often.
    requests: sizes.length * Math.ceil((2 * briefRun(bench, mean)) / sizes.length),
    atMost: 1,
  });
}

export const sizes: Scenario = async (bench) => {
  const folder = bench.options.traces;
  if (folder === undefined) return WITHOUT_TRACES;
  const azure = readAzureInputs(folder);
  const mooncake = readMooncake(folder).map((call) => call.input_length);
  return [await rowOf(bench, "Azure", azure), await rowOf(bench, "Mooncake", mooncake)];
};
