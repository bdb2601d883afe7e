// How many charges the metering API records for a second of CPU.
import { parallel } from "../../tests/e2e/support/wait.ts";
import { BASE_LIMITS, BUDGET } from "../support/accounts.ts";
import type { Scenario } from "../support/bench.ts";
import { millisecondsOf, shown } from "../support/figures.ts";
import { Gateway } from "../support/gateway.ts";
import { BATCH, settleBatches } from "../support/settling.ts";

export const settles: Scenario = async (bench) => {
  const weir = await new Gateway(bench).start();
  const keys = await parallel(100, () => weir.makeKey({ limits: [...BASE_LIMITS, BUDGET] }));
  const batches = bench.jobSize(500, 20);
  const count = batches * BATCH;

  const before = weir.program.cpuMicros;
  const elapsed = await millisecondsOf(() => settleBatches(weir, keys, batches));
  const cpuSeconds = (weir.program.cpuMicros - before) / 1e6;
  await weir.expectEntries(count);
  return [
    {
      name: "Batched settles",
      value: count / cpuSeconds,
      unit: "a CPU second",
      atLeast: 50_000,
      note: `${shown(count)} in all; ${shown((count / elapsed) * 1000)} a second by the clock`,
    },
  ];
};
