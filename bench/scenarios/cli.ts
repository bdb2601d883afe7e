// The time of a command, from launch to exit, against a gateway that is in use.
import { serial } from "../../tests/e2e/support/wait.ts";
import { built, type Scenario } from "../support/bench.ts";
import { LOAD_CORE } from "../support/cores.ts";
import { type Figure, millisecondsOf, summary } from "../support/figures.ts";
import { MASTER_KEY } from "../support/gateway.ts";
import { startPopulated } from "../support/populated.ts";

export const cli: Scenario = async (bench) => {
  const { weir, keys } = await startPopulated(bench);
  const environment = ["env", `WEIR_URL=${weir.url}`, `WEIR_MASTER_KEY=${MASTER_KEY}`];
  const values: Record<string, string> = { KEY: keys[0], FILE: weir.configFile };
  const figures: Figure[] = [];
  for (const line of [
    "--version",
    "check --config FILE",
    "status",
    "key create --limit tokens/day=1000",
    "key show KEY",
    "key list",
    "usage KEY",
    "usage KEY --by day",
  ]) {
    const words = line.split(" ").map((word) => values[word] ?? word);
    const run = () => bench.start([...environment, built("weir"), ...words], LOAD_CORE).output();
    const times = await serial(bench.size(9, 1), () => millisecondsOf(run));
    figures.push({ name: `\`weir ${line}\``, unit: "ms", ...summary(times) });
  }
  return figures;
};
