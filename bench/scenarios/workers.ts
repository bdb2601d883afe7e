// What a request costs when two workers share one key's counters, against one worker.
import { BASE_LIMITS } from "../support/accounts.ts";
import type { Scenario } from "../support/bench.ts";
import { micros } from "../support/contest.ts";
import { interleave, median } from "../support/figures.ts";
import { Gateway } from "../support/gateway.ts";
import { startCannedUpstream } from "../support/nginx.ts";
import { chatBodies } from "../support/texts.ts";
import { CONNECTIONS, Load } from "../support/wrk.ts";

export const workers: Scenario = async (bench) => {
  const upstream = await startCannedUpstream(bench);
  const connections = bench.jobSize(CONNECTIONS);
  const load = new Load(bench, { bodies: chatBodies(1000), connections });
  const rounds = bench.size(11, 1);
  const requests = bench.size(15_000, 3000);
  const prepare = async (workers: number) => {
    const weir = await new Gateway(bench, { upstream, unpinned: true, workers }).start();
    const keys = [await weir.makeKey({ limits: BASE_LIMITS })];
    await load.send(weir, keys, requests);
    return { weir, cost: () => load.cost(weir, keys, requests) };
  };
  const sides = [await prepare(1), await prepare(2)];
  const [one, two] = await interleave(rounds, sides[0].cost, sides[1].cost);
  for (const { weir } of sides) await weir.expectEntries((rounds + 1) * requests);
  return [
    {
      name: "CPU a request, two workers on one key",
      value: median(two) / median(one),
      unit: "× one worker",
      atMost: 1.2,
      note: `two ${micros(two)}, one ${micros(one)}`,
    },
  ];
};
