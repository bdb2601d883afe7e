// How much of a production trace the limiter serves when it does not know how long replies will be.
import { readFileSync } from "node:fs";
import { built, type Scenario } from "../support/bench.ts";
import { MEASURED_CORE } from "../support/cores.ts";
import { type Figure, shown } from "../support/figures.ts";

const HEADER = "TIMESTAMP,ContextTokens,GeneratedTokens";
const ROW = /^(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)(\.\d+)?,(\d{1,9}),(\d{1,9})$/;

interface Call {
  micros: number;
  input: number;
  output: number;
}

function readTrace(path: string): Call[] {
  const [header, ...lines] = readFileSync(path, "utf8").trimEnd().split(/\r?\n/);
  if (header !== HEADER) throw new Error(`${path}:1: the header must be ${HEADER}`);
  const calls = lines.map((line, index) => {
    const [, day, time, fraction = "0", input, output] = ROW.exec(line) ?? [];
    const micros = Date.parse(`${day}T${time}Z`) * 1000 + Math.round(Number(fraction) * 1e6);
    if (Number.isNaN(micros)) {
      throw new Error(`${path}:${index + 2}: expected a time and two token counts: ${line}`);
    }
    return { micros, input: Number(input), output: Number(output) };
  });
  return calls.sort((a, b) => a.micros - b.micros);
}

function tokensAMinute(calls: Call[]): number {
  const minutes = ((calls.at(-1)?.micros ?? 0) - (calls[0]?.micros ?? 0)) / 60e6;
  if (minutes === 0) throw new Error("the trace needs calls at two different times");
  return calls.reduce((sum, call) => sum + call.input + call.output, 0) / minutes;
}

export const trace: Scenario = async (bench) => {
  if (bench.options.trace === undefined) {
    return [{ name: "Skipped", note: "give the Azure trace with `--trace PATH`" }];
  }
  const calls = readTrace(bench.options.trace);
  const limit = Math.round(tokensAMinute(calls) / 2);
  const input = calls.map((call) => `${call.micros} ${call.input} ${call.output}\n`).join("");
  const replay = async (policy: string[]): Promise<{ served: number; worstDebt: number }> => {
    const program = bench.start([built("trace_bench"), `${limit}`, ...policy], MEASURED_CORE);
    return JSON.parse(await program.output(input));
  };

  const ideal = await replay(["--known"]);
  const policies = { "`max_tokens: 32000`": ["--cap", "32000"], "no cap": [] };
  const figures: Figure[] = [];
  for (const [name, policy] of Object.entries(policies)) {
    const { served, worstDebt } = await replay(policy);
    figures.push(
      {
        name: `Tokens served, ${name}`,
        value: (100 * served) / ideal.served,
        unit: "%",
        atLeast: 97,
        note: `of the ${shown(ideal.served)} served when each output is known`,
      },
      {
        name: `Worst debt, ${name}`,
        value: (100 * worstDebt) / limit,
        unit: "%",
        atMost: 1,
        note: `of the limit, ${shown(limit)} tokens a minute`,
      },
    );
  }
  return figures;
};
