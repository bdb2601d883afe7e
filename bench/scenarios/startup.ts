// A first start on an empty data directory: the time to ready, and memory when idle.
import { setTimeout as sleep } from "node:timers/promises";
import type { Scenario } from "../support/bench.ts";
import { millisecondsOf, summary } from "../support/figures.ts";
import { Gateway } from "../support/gateway.ts";

const IDLE_MS = 300;

export const startup: Scenario = async (bench) => {
  const times: number[] = [];
  const memory: number[] = [];
  for (let run = 0; run < bench.size(9, 3); run++) {
    const weir = new Gateway(bench, { unpinned: true });
    times.push(await millisecondsOf(() => weir.start()));
    await sleep(IDLE_MS);
    memory.push(weir.program.megabytes("VmRSS"));
    await weir.program.stop("SIGTERM");
  }
  return [
    { name: "Time to ready", unit: "ms", atMost: 200, ...summary(times) },
    { name: "Resident memory, idle", unit: "MB", atMost: 40, ...summary(memory) },
  ];
};
