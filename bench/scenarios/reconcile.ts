// A log of a million calls against a ledger of ten million, while calls are being proxied.
import { setTimeout as sleep } from "node:timers/promises";
import { parallel } from "../../tests/e2e/support/wait.ts";
import { BASE_LIMITS, BUDGET, makeOwners } from "../support/accounts.ts";
import type { Bench, Scenario } from "../support/bench.ts";
import { LOAD_CORE } from "../support/cores.ts";
import { millisecondsOf, quantile, shown } from "../support/figures.ts";
import { Gateway, MASTER_KEY } from "../support/gateway.ts";
import { fillLedger } from "../support/long-ledger.ts";
import { startCannedUpstream } from "../support/nginx.ts";
import { isServed, offer } from "../support/open-loop.ts";
import { settleBatches } from "../support/settling.ts";
import { chatBodies } from "../support/texts.ts";
import { SERIAL } from "../support/wrk.ts";

const KEYS = 100;
const CALLS_A_SECOND = 500;
/** One row in this many has one token fewer than was charged. */
const PLANTED_EVERY = 1000;

/** Gives each entry an id of its own, and writes the last `rows` of them as a log. */
async function writeLog(bench: Bench, weir: Gateway, rows: number): Promise<string> {
  const file = bench.file("log.csv", "");
  await weir.sql(`
    PRAGMA journal_mode = OFF;
    UPDATE entries SET provider_id = printf('%016x%020d', id_random, sequence);
.headers on
.mode csv
.once ${file}
    SELECT provider_id AS request_id, model, input - (sequence % ${PLANTED_EVERY} = 0) AS input_tokens,
      output AS output_tokens, strftime('%Y-%m-%dT%H:%M:%fZ', admitted_at / 1e6, 'unixepoch') AS time
    FROM entries WHERE sequence > (SELECT max(sequence) FROM entries) - ${rows};`);
  return file;
}

/** The latencies of calls offered a second at a time, until `work` is done. */
async function latenciesDuring(weir: Gateway, key: string, work: Promise<unknown>) {
  const body = chatBodies(1000)[0].replace(SERIAL, "");
  const latencies: number[] = [];
  const over = work.then(() => true);
  do {
    const outcomes = await offer(weir.url, [{ key, body, perSecond: CALLS_A_SECOND, to: 1 }]);
    if (!outcomes.every(isServed)) throw new Error("a proxied call was not served");
    latencies.push(...outcomes.map(({ began, ended }) => (ended - began) * 1000));
  } while (!(await Promise.race([over, sleep(0, false)])));
  return latencies;
}

export const reconcile: Scenario = async (bench) => {
  const entries = bench.size(10_000_000, 200_000);
  const rows = entries / 10;
  const upstream = await startCannedUpstream(bench);
  const weir = await new Gateway(bench, { upstream, unpinned: true }).start();
  const fields = { ...(await makeOwners(weir, [BUDGET])), limits: [...BASE_LIMITS, BUDGET] };
  const keys = await parallel(KEYS, () => weir.makeKey(fields));
  await settleBatches(weir, keys, 1);
  await fillLedger(weir, entries);
  const file = await writeLog(bench, weir, rows);
  await weir.start();

  await latenciesDuring(weir, keys[0], sleep(1000));
  const usual = await latenciesDuring(weir, keys[0], sleep(bench.size(8000, 1000)));
  const curl = [
    "curl",
    "-sSf",
    "-H",
    `Authorization: Bearer ${MASTER_KEY}`,
    "-X",
    "POST",
    "-T",
    file,
  ];
  const cpuBefore = weir.program.cpuMicros;
  const run = millisecondsOf(async () => {
    const upload = bench.start([...curl, `${weir.url}/reconcile?apply=true`], LOAD_CORE);
    const { checked, booked } = JSON.parse(await upload.output());
    if (checked.entries !== rows || booked.tokens !== -rows / PLANTED_EVERY) {
      throw new Error(`it checked ${checked.entries} entries and booked ${booked.tokens} tokens`);
    }
  });
  const [milliseconds, busy] = await Promise.all([run, latenciesDuring(weir, keys[0], run)]);
  const cpuSeconds = (weir.program.cpuMicros - cpuBefore) / 1e6;
  const memory = weir.program.megabytes("VmHWM");
  const inside = await millisecondsOf(async () => {
    const report = await weir.post("/reconcile", {});
    if (!report.clean) throw new Error(`the inside checks found ${JSON.stringify(report.counts)}`);
  });

  const [before, during] = [usual, busy].map((latencies) => quantile(latencies, 0.99));
  return [
    {
      name: `A log of ${shown(rows)} rows against ${shown(entries)} entries`,
      value: milliseconds / 1000,
      unit: "s",
      atMost: 10,
      note: `with the upload, and ${shown(rows / PLANTED_EVERY)} corrections booked`,
    },
    { name: "CPU for it, and for the calls meanwhile", value: cpuSeconds, unit: "s" },
    { name: "Peak memory of the gateway", value: memory, unit: "MB", atMost: 300 },
    {
      name: "Proxy p99 meanwhile, against its usual",
      value: during / before,
      unit: "×",
      atMost: 1.2,
      note: `${shown(during)} ms against ${shown(before)} ms, at ${CALLS_A_SECOND} calls a second`,
    },
    { name: "Inside checks of the last day", value: inside / 1000, unit: "s" },
  ];
};
