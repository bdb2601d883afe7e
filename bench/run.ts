// Usage: ./dev bench [--quick] [--scale N] [--traces DIR] [--python PATH] [NAME...]
// The table goes to standard output and progress to standard error.
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { api } from "./scenarios/api.ts";
import { cli } from "./scenarios/cli.ts";
import { connections } from "./scenarios/connections.ts";
import { conversation } from "./scenarios/conversation.ts";
import { explain } from "./scenarios/explain.ts";
import { incidents } from "./scenarios/incidents.ts";
import { keys } from "./scenarios/keys.ts";
import { latency } from "./scenarios/latency.ts";
import { ledger } from "./scenarios/ledger.ts";
import { limits } from "./scenarios/limits.ts";
import { mooncake } from "./scenarios/mooncake.ts";
import { overload } from "./scenarios/overload.ts";
import { pages } from "./scenarios/pages.ts";
import { postgres } from "./scenarios/postgres.ts";
import { protocols } from "./scenarios/protocols.ts";
import { providers } from "./scenarios/providers.ts";
import { proxy } from "./scenarios/proxy.ts";
import { reconcile } from "./scenarios/reconcile.ts";
import { redis } from "./scenarios/redis.ts";
import { refusals } from "./scenarios/refusals.ts";
import { settles } from "./scenarios/settles.ts";
import { sizes } from "./scenarios/sizes.ts";
import { stall } from "./scenarios/stall.ts";
import { startup } from "./scenarios/startup.ts";
import { streams } from "./scenarios/streams.ts";
import { tokenizer } from "./scenarios/tokenizer.ts";
import { trace } from "./scenarios/trace.ts";
import { workers } from "./scenarios/workers.ts";
import { Bench, type Options, type Scenario } from "./support/bench.ts";
import { ALL_CORES, moveToLoadCore } from "./support/cores.ts";
import { TABLE_HEAD, tableRow } from "./support/figures.ts";

const SCENARIOS: Record<string, Scenario> = {
  proxy,
  protocols,
  sizes,
  connections,
  workers,
  latency,
  streams,
  conversation,
  stall,
  limits,
  overload,
  providers,
  refusals,
  keys,
  settles,
  ledger,
  explain,
  mooncake,
  reconcile,
  incidents,
  redis,
  postgres,
  pages,
  api,
  cli,
  startup,
  trace,
  tokenizer,
};

// Targets are for the usual sizes.
const NO_TARGET = { atMost: undefined, atLeast: undefined };

const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

function readArguments(): { names: string[]; options: Options } {
  const { values, positionals } = parseArgs({
    options: {
      quick: { type: "boolean" },
      scale: { type: "string" },
      traces: { type: "string" },
      python: { type: "string" },
    },
    allowPositionals: true,
  });
  const known = Object.keys(SCENARIOS);
  const unknown = positionals.find((name) => !known.includes(name));
  if (unknown) throw new Error(`no scenario is named ${unknown}. There are: ${known.join(", ")}`);
  const scale = Number(values.scale ?? 1);
  if (!(scale >= 0.1 && scale <= 10)) throw new Error("--scale must be a number from 0.1 to 10");
  return { names: positionals.length > 0 ? positionals : known, options: { ...values, scale } };
}

/** A scenario that fails gets a row that says so, and does not stop the others. */
async function rowsOf(name: string, options: Options): Promise<string[]> {
  const bench = new Bench(options);
  const started = performance.now();
  console.error(`bench: ${name} ...`);
  try {
    return (await SCENARIOS[name](bench)).map((figure) =>
      tableRow(name, { ...figure, ...(options.scale !== 1 && NO_TARGET) }),
    );
  } catch (error) {
    console.error(`bench: ${name} failed: ${messageOf(error)}`);
    process.exitCode = 1;
    return [tableRow(name, { name: "**Failed**", note: "see the error above" })];
  } finally {
    await bench.close();
    console.error(`bench: ${name} took ${Math.round((performance.now() - started) / 1000)} s`);
  }
}

try {
  const { names, options } = readArguments();
  // Exiting this way runs the handlers that end the servers and remove their files.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => process.exit(1));
  moveToLoadCore();
  const rows: string[] = [];
  for (const name of names) rows.push(...(await rowsOf(name, options)));
  const caveat = options.quick ? " A quick run: too short and small to judge by." : "";
  const scale = options.scale === 1 ? "" : ` Jobs at ${options.scale}× their usual size.`;
  console.log(`${cpus()[0].model}, cores: ${ALL_CORES.length}.${scale}${caveat}\n`);
  console.log([TABLE_HEAD, ...rows].join("\n"));
} catch (error) {
  console.error(`bench: ${messageOf(error)}`);
  process.exitCode = 2;
}
