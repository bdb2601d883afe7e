// How soon a charge shows, what open feeds cost, and how the console fares with many keys.
import { randomInt, randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { launchBrowser, signIn } from "../../tests/e2e/support/browser.ts";
import { BULKY_LIMITS } from "../../tests/e2e/support/bulky-limits.ts";
import { Postgres } from "../../tests/e2e/support/postgres.ts";
import { Redis } from "../../tests/e2e/support/redis.ts";
import { PATIENCE_MS, parallel, serial } from "../../tests/e2e/support/wait.ts";
import { BASE_LIMITS, BUDGET, roomy } from "../support/accounts.ts";
import type { Bench, Scenario } from "../support/bench.ts";
import {
  type Figure,
  median,
  millisecondsOf,
  quantile,
  shown,
  summary,
} from "../support/figures.ts";
import { Gateway, MASTER_KEY, MODELS } from "../support/gateway.ts";
import { BATCH, settleBatches } from "../support/settling.ts";
import { Load, SERIAL } from "../support/wrk.ts";

const LIMITS = [roomy("tokens", "total"), BUDGET, ...BASE_LIMITS];
const OPENED_AT_ONCE = 100;

function get(url: string, headers: http.OutgoingHttpHeaders): Promise<http.IncomingMessage> {
  return new Promise((resolve, reject) => {
    const answered = (reply: http.IncomingMessage) =>
      reply.statusCode === 200 ? resolve(reply) : reject(new Error(`${url}: ${reply.statusCode}`));
    http.get(url, { headers, agent: false }, answered).on("error", reject);
  });
}

const openFeed = (weir: Gateway, key: string) =>
  get(`${weir.url}/v1/usage/stream`, { authorization: `Bearer ${key}` });

/** Gives a function that waits for the feed's next event about a charge. */
async function watch(weir: Gateway, key: string): Promise<() => Promise<unknown>> {
  const charges = new EventEmitter();
  (await openFeed(weir, key)).on("data", (bytes: Buffer) => {
    if (bytes.includes('"charged":true')) charges.emit("charge");
  });
  return () => once(charges, "charge", { signal: AbortSignal.timeout(PATIENCE_MS) });
}

/** From sending a charge until it is seen, at random moments in the gateway's own rhythm. */
async function timeCharge(weir: Gateway, key: string, seen: () => Promise<unknown>) {
  await sleep(randomInt(25));
  const call = {
    request_id: randomUUID(),
    key,
    model: MODELS[0],
    input_tokens: 9,
    output_tokens: 1,
  };
  return millisecondsOf(() => Promise.all([seen(), weir.post("/meter/settle", call)]));
}

function latency(name: string, times: number[], atMost = 100): Figure {
  const note = `median ${shown(median(times))} ms, of ${times.length}`;
  return { name: `${name}, p99`, value: quantile(times, 0.99), unit: "ms", atMost, note };
}

/** Waits in the page until the lifetime quota's bar shows this much. */
const untilBarShows = (used: number) => `new Promise((resolve) => {
  const bar = document.querySelector("[aria-label='Tokens in total, key']");
  const check = () => bar.ariaValueNow === "${used}" && resolve(observer.disconnect());
  const observer = new MutationObserver(check);
  observer.observe(bar, { attributes: true });
  check();
})`;

async function timesToBar(bench: Bench, watched: Gateway, charged: Gateway): Promise<number[]> {
  const key = await watched.makeKey({ limits: LIMITS });
  const browser = await launchBrowser();
  try {
    const page = await browser.newPage();
    await signIn(page, `${watched.url}/usage`, key);
    await page.getByText("Live", { exact: true }).waitFor();
    await sleep(1000);
    return await serial(bench.size(300, 20), async (index) => {
      await sleep(20);
      return timeCharge(charged, key, () => page.evaluate(untilBarShows(10 * (index + 1))));
    });
  } finally {
    await browser.close();
  }
}

async function acrossNodes(bench: Bench): Promise<Figure> {
  const [database, redis] = [await Postgres.start([]), await Redis.start()];
  const general_settings = {
    master_key: MASTER_KEY,
    database_url: database.url,
    redis_url: redis.url,
  };
  const nodes = await serial(2, () => new Gateway(bench, { config: { general_settings } }).start());
  try {
    return latency(
      "Charge on another node to bar",
      await timesToBar(bench, nodes[0], nodes[1]),
      250,
    );
  } finally {
    await Promise.all(nodes.map(({ program }) => program.stop("SIGKILL")));
    await Promise.all([database.stop(), redis.stop()]);
  }
}

async function manyFeeds(bench: Bench, weir: Gateway, keys: string[]): Promise<Figure[]> {
  const nextCharge: (() => Promise<unknown>)[] = [];
  while (nextCharge.length < keys.length) {
    const first = nextCharge.length;
    nextCharge.push(...(await parallel(OPENED_AT_ONCE, (n) => watch(weir, keys[first + n]))));
  }
  const before = weir.program.cpuMicros;
  const idleMs = await millisecondsOf(() => sleep(bench.size(10_000, 2000)));
  const percent = (weir.program.cpuMicros - before) / idleMs / 10;
  const times = await serial(bench.size(300, 20), () => {
    const index = randomInt(keys.length);
    return timeCharge(weir, keys[index], nextCharge[index]);
  });
  return [
    { name: `${shown(keys.length)} idle feeds`, value: percent, unit: "% of a core", atMost: 10 },
    latency("Charge to event, with them open", times),
  ];
}

async function besideStalled(bench: Bench, weir: Gateway): Promise<Figure> {
  const key = await weir.makeKey({ limits: [...LIMITS, ...BULKY_LIMITS] });
  await parallel(10, () => openFeed(weir, key));
  const nextCharge = await watch(weir, key);
  await serial(60, () => timeCharge(weir, key, nextCharge));
  const times = await serial(bench.size(200, 20), () => timeCharge(weir, key, nextCharge));
  return latency("Charge to event, beside 10 stalled viewers", times);
}

async function pageSize(weir: Gateway, path: string): Promise<Figure> {
  let bytes = 0;
  for await (const part of await get(weir.url + path, { "accept-encoding": "gzip" })) {
    bytes += part.length;
  }
  return { name: `\`${path}\`, compressed`, value: bytes / 1000, unit: "KB", atMost: 150 };
}

async function consoleTimes(weir: Gateway, keys: string[]): Promise<Figure[]> {
  for (let first = 0; first < keys.length; first += BATCH) {
    await settleBatches(weir, keys.slice(first, first + BATCH), 1);
  }
  const jobs = {
    "First page of keys": () => weir.post("/accounts/search", {}),
    "A search that matches nothing": () => weir.post("/accounts/search", { text: "nowhere" }),
    "Top spenders": () => weir.get("/spend/top"),
    "The request log": () => weir.get("/spend/logs/v2?page_size=25&count=false"),
  };
  const figures: Figure[] = [];
  for (const [name, job] of Object.entries(jobs)) {
    const times = await serial(9, () => millisecondsOf(job));
    figures.push({ name: `${name}, ${shown(keys.length)} keys`, unit: "ms", ...summary(times) });
  }
  return figures;
}

export const pages: Scenario = async (bench): Promise<Figure[]> => {
  const weir = await new Gateway(bench).start();
  const generate = new Load(bench, {
    path: "/key/generate",
    bodies: [JSON.stringify({ key_alias: `service-${SERIAL}`, limits: LIMITS })],
    expect: '"key":"(.-)"',
  });
  const keys = await generate.send(weir, [MASTER_KEY], bench.size(100_000, BATCH));
  return [
    latency("Charge to bar, in Chromium", await timesToBar(bench, weir, weir)),
    await acrossNodes(bench),
    ...(await consoleTimes(weir, keys)),
    ...(await manyFeeds(bench, weir, keys.slice(0, bench.size(5000, 500)))),
    await besideStalled(bench, weir),
    await pageSize(weir, "/usage"),
    await pageSize(weir, "/ui"),
  ];
};
