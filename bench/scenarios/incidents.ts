// An incident's impact and compensation on a long ledger, while calls are proxied.
import { setTimeout as sleep } from "node:timers/promises";
import { Call } from "../../tests/e2e/support/http.ts";
import { BASE_LIMITS, BUDGET } from "../support/accounts.ts";
import type { Bench, Scenario } from "../support/bench.ts";
import { type Figure, millisecondsOf, quantile, shown } from "../support/figures.ts";
import { Gateway, MASTER_KEY } from "../support/gateway.ts";
import { fillLedger } from "../support/long-ledger.ts";
import { startCannedUpstream } from "../support/nginx.ts";
import { isServed, offer } from "../support/open-loop.ts";
import { BATCH, settleBatches } from "../support/settling.ts";
import { chatBodies } from "../support/texts.ts";
import { Load } from "../support/wrk.ts";

const DAY = 86_400e3;
const CALLS_A_SECOND = 1000;
const CALLS_IN_A_ROW = 3;
const ROWS_A_USER = 100;
const POLL_MS = 50;
const LONGEST_JOB_S = 120;
const PLAN = {
  limits: [
    { unit: "tokens", per: "day", limit: 20_000 },
    { unit: "tokens", per: "month", limit: 225_000 },
  ],
};

const daysAgo = (days: number) => new Date(Date.now() - days * DAY).toISOString();

/** Users half-way through their month, who each make a few calls every day. */
async function fill(bench: Bench, weir: Gateway, users: number, rows: number): Promise<void> {
  const body = JSON.stringify({ plan: "pro", plan_starts_at: daysAgo(15) });
  const load = new Load(bench, {
    path: "/user/new",
    bodies: [body],
    expect: '"key":"(.-)"',
    connections: 500,
  });
  const keys = await load.send(weir, [MASTER_KEY], users);
  for (let first = 0; first < users; first += BATCH) {
    await settleBatches(weir, keys.slice(first, first + BATCH), 1);
  }
  await fillLedger(weir, rows, { originals: users, inARow: CALLS_IN_A_ROW });
  await weir.start();
}

async function declare(weir: Gateway, id: string, endedDaysAgo: number, compensation: object) {
  const range = { from: daysAgo(endedDaysAgo + 1), to: daysAgo(endedDaysAgo) };
  await weir.post("/incidents", { id, title: id, ...range, plans: ["pro"], compensation });
}

/** Starts the job, and waits until it is done or has reached this many owners. */
async function apply(weir: Gateway, id: string, enough = Number.POSITIVE_INFINITY) {
  const url = `${weir.url}/incidents/${id}/apply?background=true`;
  const reply = await new Call("POST", url, { key: MASTER_KEY }).done;
  if (reply.status !== 202) throw new Error(`apply answered ${reply.status}: ${reply.text}`);
  let { job } = reply.body;
  while (job.state === "running" && job.progress.done < enough) {
    await sleep(POLL_MS);
    ({ job } = await weir.get(`/incidents/${id}`));
  }
  if (job.state === "failed") throw new Error(job.error);
}

async function expectCount(weir: Gateway, sql: string, expected: number): Promise<void> {
  const found = Number(await weir.sql(sql));
  if (found !== expected) throw new Error(`${found} rows, not ${expected}: ${sql}`);
}

async function expectOneReceiptEach(weir: Gateway, id: string, users: number): Promise<void> {
  const receipts = `receipts JOIN incidents ON number = incident AND id = '${id}'`;
  await expectCount(weir, `SELECT count(*) FROM ${receipts} WHERE nothing_because = 0`, users);
}

/** The job's length and weir's CPU in seconds, and the p99 of calls meanwhile in milliseconds. */
async function whileProxying(weir: Gateway, key: string, job: () => unknown) {
  const flow = { key, body: chatBodies(1000)[0], perSecond: CALLS_A_SECOND, to: LONGEST_JOB_S };
  let cpuMicros = -weir.program.cpuMicros;
  const [outcomes, length] = await Promise.all([
    offer(weir.url, [flow]),
    millisecondsOf(async () => {
      await job();
      cpuMicros += weir.program.cpuMicros;
    }).finally(() => {
      flow.to = 0;
    }),
  ]);
  const latencies = outcomes.filter(isServed).map(({ began, ended }) => ended - began);
  return {
    seconds: length / 1000,
    cpu: cpuMicros / 1e6,
    p99: 1000 * quantile(latencies, 0.99),
    unserved: outcomes.filter((outcome) => !isServed(outcome)).map(({ status }) => status),
  };
}

async function crashHalfWay(weir: Gateway, users: number): Promise<Figure> {
  await declare(weir, "crash", 20, { strategy: "refund" });
  await apply(weir, "crash", users / 3);
  await weir.program.stop("SIGKILL");
  await weir.start();
  const { done } = (await weir.get("/incidents/crash")).job.progress;
  await apply(weir, "crash");
  await expectOneReceiptEach(weir, "crash", users);
  // Last month has rolled over, so each user gets a grant for the day and one for the month.
  await expectCount(weir, "SELECT count(*) FROM accounts WHERE name LIKE 'crash:%'", 2 * users);
  const returned = `SELECT -sum(requests) FROM entries
    WHERE sequence > ${ROWS_A_USER * users} AND reason = 'incident crash'`;
  await expectCount(weir, returned, (await weir.get("/incidents/crash/impact")).totals.requests);
  const name = "Receipts for each user, after `kill -9` and a re-run";
  return { name, value: 1, atLeast: 1, atMost: 1, note: `killed after ${shown(done)} users` };
}

export const incidents: Scenario = async (bench) => {
  const users = bench.size(100_000, 3000);
  const upstream = await startCannedUpstream(bench);
  const config = { plans: { pro: PLAN } };
  const weir = await new Gateway(bench, { upstream, unpinned: true, config }).start();
  await fill(bench, weir, users, ROWS_A_USER * users);
  const key = await weir.makeKey({ limits: [...BASE_LIMITS, BUDGET] });
  await declare(weir, "refund", 3, { strategy: "refund" });
  await declare(weir, "combined", 1, { strategy: "combined", percent: 20 });

  const usual = await whileProxying(weir, key, () => sleep(bench.size(5000, 500)));
  const figures: Figure[] = [];
  const unserved: number[] = [];
  const time = async (name: string, atMost: number, job: () => unknown) => {
    const { seconds, cpu, p99, ...counts } = await whileProxying(weir, key, job);
    unserved.push(...counts.unserved);
    const note = `${shown(p99)} ms against ${shown(usual.p99)} ms`;
    figures.push(
      { name, value: seconds, unit: "s", atMost, note: `${shown(cpu)} s of CPU, calls included` },
      { name: "Proxy p99 meanwhile", value: p99 / usual.p99, unit: "× usual", atMost: 1.2, note },
    );
  };
  for (const id of ["refund", "combined"]) {
    await time(`A day's impact, \`${id}\``, 2, () => weir.get(`/incidents/${id}/impact`));
    await time(`Compensating ${shown(users)} users, \`${id}\``, 10, () => apply(weir, id));
    await expectOneReceiptEach(weir, id, users);
  }
  const note = unserved.length > 0 ? `statuses: ${[...new Set(unserved)].join(", ")}` : undefined;
  figures.push({
    name: "Calls not served during the jobs",
    value: unserved.length,
    atMost: 0,
    note,
  });
  return [...figures, await crashHalfWay(weir, users)];
};
