import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import {
  DAY,
  deployment,
  type Json,
  MASTER_KEY,
  MINUTE,
  ok,
  PRICES,
  parallel,
  until,
  Weir,
} from "../e2e/support/index.ts";
import { audit, type Evidence, hashOf, nanodollarsOf, type Row } from "./audit.ts";
import { type CallRecord, call, IMPATIENT } from "./caller.ts";
import { growthIn, type Sample, sampleOf } from "./levels.ts";
import { makePlan, oneOf, upTo, WRITE_TIMEOUT_MS } from "./plan.ts";
import { SoakProvider } from "./provider.ts";

export interface Findings extends Evidence {
  reloads: number;
  /** Of the last process, which is never killed while the traffic lasts. */
  samples: Sample[];
  problems: string[];
}

const CALLERS = 12;
const SAMPLES = 90;
/** The share of the time in which kills happen. A leak shows only in a process that lives on. */
const KILLING_SHARE = 0.25;
/** A shorter run is all warm-up. */
const MEMORY_JUDGED_FROM = 5 * MINUTE;

const ROOMY = [
  { unit: "tokens", per: "total", limit: 1e13 },
  { unit: "usd", per: "total", limit: 1e6 },
  { unit: "tokens", per: "minute", limit: 1e10, algorithm: "sliding_window" },
];
const KEYS = [
  { max_parallel_requests: 100 },
  { team_id: "team" },
  { team_id: "team", user_id: "user" },
  { max_parallel_requests: 1 },
  { limits: [...ROOMY, { unit: "requests", per: "second", limit: 3 }] },
];

function configOf(provider: SoakProvider, edition: number) {
  const models = Object.entries({ gpt: "openai/gpt-4o", claude: "anthropic/claude-opus-5" });
  return {
    model_list: models.flatMap(([name, model]) => [
      deployment(provider, name, { model, ...PRICES }),
      deployment(provider, name + IMPATIENT, { model, ...PRICES, timeout: 0.2 }),
    ]),
    general_settings: { master_key: MASTER_KEY },
    router_settings: { num_retries: 1 + (edition % 2), disable_cooldowns: true },
    // The first check takes memory that it keeps, and by default would come after the warm-up.
    reconciliation: { every: "1m" },
    server: { write_timeout: WRITE_TIMEOUT_MS / 1000 },
  };
}

class Soak {
  private readonly agent = new http.Agent({ keepAlive: true });
  private readonly calls: CallRecord[] = [];
  private readonly outages: Evidence["outages"] = [];
  private readonly samples: Sample[] = [];
  private keys: string[] = [];
  private planned = 0;
  private reloads = 0;
  private isOver = false;
  private back: Promise<void> = Promise.resolve();

  constructor(
    private readonly weir: Weir,
    private readonly provider: SoakProvider,
    private readonly millis: number,
  ) {}

  async run(): Promise<Findings> {
    const began = Date.now();
    ok(
      await this.weir.post("/team/new", {
        team_id: "team",
        limits: ROOMY,
        max_parallel_requests: 100,
      }),
    );
    ok(await this.weir.post("/user/new", { user_id: "user", limits: ROOMY }));
    this.keys = await Promise.all(KEYS.map((own) => this.weir.makeKey({ limits: ROOMY, ...own })));

    const traffic = Promise.all([parallel(CALLERS, () => this.keepCalling()), this.keepWatching()]);
    await this.disturb().finally(() => {
      this.isOver = true;
    });
    await traffic;
    this.agent.destroy();

    const problems = [...growthIn(this.samples, "descriptors"), ...(await this.stillHeld())];
    if (this.millis >= MEMORY_JUDGED_FROM) problems.push(...growthIn(this.samples, "megabytes"));
    problems.push(...(await this.ownFindings()));
    const limits = await Promise.all(this.keys.map((key) => this.limitsOf(key)));
    // The audit is of what is on disk.
    await this.weir.restart("SIGKILL");
    const rows = await this.rowsSince(began);
    const { calls, outages, reloads, samples } = this;
    const evidence = { calls, outages, rows, reports: this.provider.reports };
    problems.push(...this.keys.flatMap((key, index) => drift(key, limits[index], rows)));
    return { ...evidence, reloads, samples, problems: problems.concat(audit(evidence)) };
  }

  private async keepCalling(): Promise<void> {
    while (!this.isOver) {
      await this.back;
      const plan = makePlan(this.planned++);
      this.calls.push(await call(this.weir.url, this.agent, oneOf(this.keys), plan));
      await sleep(upTo(400));
    }
  }

  private async keepWatching(): Promise<void> {
    while (!this.isOver) {
      await this.back;
      const feed = this.weir.begin("GET", "/v1/usage/stream", { key: oneOf(this.keys) });
      this.weir.begin("GET", "/metrics", { key: MASTER_KEY });
      await sleep(upTo(2000));
      feed.hangUp();
    }
  }

  private async disturb(): Promise<void> {
    const killing = this.millis * KILLING_SHARE;
    const kills = Math.max(2, Math.round(killing / 15_000));
    for (let kill = 0; kill < kills; kill++) {
      await sleep(killing / kills);
      const from = performance.now();
      this.back = this.weir.restart("SIGKILL");
      await this.back;
      this.outages.push({ from, to: performance.now() });
    }
    if (this.millis >= MEMORY_JUDGED_FROM) await this.fillCache();
    for (let sample = 0; sample < SAMPLES; sample++) {
      await sleep((this.millis - killing) / SAMPLES);
      this.samples.push(sampleOf(this.weir.process.pid));
      if (sample % 3 === 0) await this.reload();
    }
  }

  /** SQLite's cache would take an hour of this traffic to fill, and look like a leak until then. */
  private async fillCache(): Promise<void> {
    const time = new Date(Date.now() - DAY).toISOString(); // Out of the audit's range.
    const use = { key: await this.weir.makeKey(), model: "gpt", input_tokens: 1, output_tokens: 1 };
    for (let batch = 0; batch < 100; batch++) {
      const settle = (_: unknown, at: number) => ({ ...use, time, request_id: `${batch}-${at}` });
      ok(await this.weir.post("/meter/settle", Array.from({ length: 1000 }, settle)));
    }
  }

  private async reload(): Promise<void> {
    this.weir.reload(configOf(this.provider, ++this.reloads));
    const logged = () => this.weir.process.output.split("reloaded the config").length - 1;
    await until(() => logged() === this.reloads, "the config is reloaded");
  }

  private async limitsOf(key: string): Promise<Json[]> {
    return (await this.weir.usage(key)).limits;
  }

  private async stillHeld(): Promise<string[]> {
    const isHeld = (limit: Json) => limit.held > 0 || (limit.unit === "concurrent" && limit.used);
    let held: string[] = [];
    const isFree = async () => {
      const limits = await Promise.all(this.keys.map((key) => this.limitsOf(key)));
      held = limits.flat().flatMap((limit) => (isHeld(limit) ? JSON.stringify(limit) : []));
      if (this.provider.active > 0) held.push(`${this.provider.active} calls to the provider`);
      return held.length === 0;
    };
    await until(isFree).catch((error: Error) => held.push(error.message));
    return held.map((what) => `Still held: ${what}`);
  }

  private async ownFindings(): Promise<string[]> {
    const checks: Json[] = ok(await this.weir.get("/reconcile")).data;
    const unclean = checks.filter((check) => check.clean === false);
    return unclean.map((check) => `weir's own check found ${JSON.stringify(check.counts)}`);
  }

  /** A minute at a time, since one answer has at most 100,000 rows. */
  private async rowsSince(began: number): Promise<Row[]> {
    const rows: Row[] = [];
    for (let from = began; from <= Date.now(); from += MINUTE) {
      const start = new Date(from).toISOString();
      const end = new Date(from + MINUTE - 1).toISOString().replace("Z", "999Z");
      const path = `/spend/logs?summarize=false&start_date=${start}&end_date=${end}`;
      rows.push(...ok(await this.weir.get(path)));
    }
    return rows;
  }
}

/** Where a key's counters differed from the sums of its entries. */
function drift(key: string, limits: Json[], rows: Row[]): string[] {
  const hash = hashOf(key);
  const own = rows.filter((row) => row.api_key === hash);
  const sums = {
    tokens: own.reduce((sum, row) => sum + row.prompt_tokens + row.completion_tokens, 0),
    usd: own.reduce((sum, row) => sum + nanodollarsOf(row), 0) / 1e9,
  };
  return Object.entries(sums).flatMap(([unit, sum]) => {
    const { used } = limits.find((l) => l.scope === "key" && l.unit === unit && l.per === "total");
    return used === sum ? [] : [`A key's counter has ${used} ${unit}, and its entries ${sum}`];
  });
}

/** Mixed traffic for this long, with hang-ups, slow readers, provider faults, kills and reloads. */
export async function soak(millis: number): Promise<Findings> {
  const provider = new SoakProvider();
  await provider.start();
  const weir = new Weir({ config: configOf(provider, 0) });
  const endWeir = () => weir.process.signal("SIGKILL");
  process.once("exit", endWeir);
  try {
    await weir.start();
    return await new Soak(weir, provider, millis).run();
  } finally {
    provider.stop();
    process.off("exit", endWeir);
    await weir.dispose();
  }
}
