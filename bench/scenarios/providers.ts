// Providers with a limit that the config does not name, and providers that are down.
import type { Bench, Scenario } from "../support/bench.ts";
import type { Figure } from "../support/figures.ts";
import { bodyOf, startBefore } from "../support/finite.ts";
import type { FiniteOptions } from "../support/finite-upstream.ts";
import { isServed, offer, percentServed } from "../support/open-loop.ts";

const ROOMY = { slots: 10_000, msPerToken: 0.5 };

async function run(bench: Bench, providers: FiniteOptions[], perSecond: number, to: number) {
  const { weir, count } = await startBefore(bench, providers);
  const key = await weir.makeKey({});
  const outcomes = await offer(weir.url, [{ key, body: bodyOf(200), perSecond, to }]);
  return { outcomes, attempts: await count("attempts"), refused: await count("refused") };
}

async function unannouncedLimit(bench: Bench): Promise<Figure[]> {
  const limit = 100;
  const to = bench.size(15, 4);
  const provider = { ...ROOMY, requestsPerSecond: limit };
  const { outcomes, attempts, refused } = await run(bench, [provider], 3 * limit, to);
  const served = outcomes.filter((o) => isServed(o) && o.ended > 2 && o.ended < to).length;
  return [
    {
      name: "3× an unannounced limit: attempts that get a 429",
      value: (100 * refused) / attempts,
      unit: "%",
      atMost: 1,
      note: `${refused} of ${attempts}`,
    },
    {
      name: "3× an unannounced limit: served",
      value: (100 * served) / (limit * (to - 2)),
      unit: "% of the limit",
      atLeast: 90,
    },
  ];
}

async function deadDeployments(bench: Bench): Promise<Figure[]> {
  const dead = { ...ROOMY, dead: true };
  const to = bench.size(7, 2);
  const one = await run(bench, [dead, ROOMY], 200, to);
  const both = await run(bench, [dead, dead], 200, to);
  return [
    {
      name: "One of two deployments dead: served",
      value: percentServed(one.outcomes),
      unit: "%",
      atLeast: 100,
      note: `${one.refused} attempts went to the dead one`,
    },
    {
      name: "Both dead: attempts",
      value: both.attempts / both.outcomes.length,
      unit: "× calls",
      atMost: 1.2,
    },
  ];
}

export const providers: Scenario = async (bench) => [
  ...(await unannouncedLimit(bench)),
  ...(await deadDeployments(bench)),
];
