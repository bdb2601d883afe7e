// How much of a production trace the limiter serves when it does not know how long replies will be.
import { built, type Scenario } from "../support/bench.ts";
import { MEASURED_CORE } from "../support/cores.ts";
import { type Figure, shown } from "../support/figures.ts";
import { azureFile, WITHOUT_TRACES } from "../support/traces.ts";

interface Report {
  first_at: string;
  last_at: string;
  served: { tokens: number };
  worst_debts: { debt: number }[];
}

function tokensAMinute({ first_at, last_at, served }: Report): number {
  const minutes = (Date.parse(last_at) - Date.parse(first_at)) / 60_000;
  if (!(minutes > 0)) throw new Error("the trace needs calls at two different times");
  return served.tokens / minutes;
}

export const trace: Scenario = async (bench) => {
  if (bench.options.traces === undefined) return WITHOUT_TRACES;
  const file = azureFile(bench.options.traces);
  const simulate = async (plan: object, policy: string[] = []): Promise<Report> => {
    const command = [built("weir"), "simulate", "--json", "--plan", "-", ...policy, file];
    return JSON.parse(await bench.start(command, MEASURED_CORE).output(JSON.stringify(plan)));
  };
  const limit = Math.round(tokensAMinute(await simulate({})) / 2);

  // An assumed cap is raised to each call's output, so this holds exactly what will be used.
  const ideal = (await simulate({ tpm_limit: limit }, ["--max-tokens", "1"])).served.tokens;
  const policies = { "`max_tokens: 32000`": ["--max-tokens", "32000"], "no cap": [] };
  const figures: Figure[] = [];
  for (const [name, policy] of Object.entries(policies)) {
    const { served, worst_debts } = await simulate({ tpm_limit: limit }, policy);
    figures.push(
      {
        name: `Tokens served, ${name}`,
        value: (100 * served.tokens) / ideal,
        unit: "%",
        atLeast: 97,
        note: `of the ${shown(ideal)} served when each output is known`,
      },
      {
        name: `Worst debt, ${name}`,
        value: (100 * (worst_debts[0]?.debt ?? 0)) / limit,
        unit: "%",
        atMost: 1,
        note: `of the limit, ${shown(limit)} tokens a minute`,
      },
    );
  }
  return figures;
};
