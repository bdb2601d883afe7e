import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { join } from "node:path";
import OpenAI, { type ClientOptions } from "openai";
import type { FakeClock } from "./clock.ts";
import { type Config, scratchDir, writeConfig } from "./files.ts";
import { Call, type Json, ok, type RequestOptions } from "./http.ts";
import { newDatabase } from "./postgres.ts";
import { WeirProcess } from "./process.ts";
import { promptOf } from "./prompts.ts";
import { RawSocket } from "./raw-socket.ts";
import { sharedRedisUrl } from "./redis.ts";
import { until } from "./wait.ts";

export const MASTER_KEY = "sk-1234";
export const MODEL = "production-chat";

export interface WeirOptions {
  config?: Config;
  /** More arguments for `weir serve`. */
  args?: string[];
  env?: Record<string, string>;
  workers?: number;
  /** A command that becomes weir, such as prlimit. */
  launcher?: string[];
  clock?: FakeClock;
  /** The certificate to trust when weir serves TLS. */
  caFile?: string;
}

type Headers = Record<string, string>;

/** A request of 10 prompt tokens; the mock provider answers with 10 more. */
export function chatBody(fields: object = {}): object {
  return { model: MODEL, messages: promptOf(10), ...fields };
}

/** `weir serve` on a free port with a data directory of its own, and a client for it. */
export class Weir {
  readonly dataDir = join(scratchDir(), "data");
  readonly configFile: string | undefined;
  /** Every run so far; a restart adds one. */
  readonly runs: WeirProcess[] = [];
  /** Changes with each restart. */
  url = "";
  /** Replaced by the one that weir prints, if it prints one. */
  masterKey = MASTER_KEY;
  /** Where WEIR_TEST_CLUSTER=1 puts its data, unless the test has chosen. */
  stores: Record<string, string> = {};
  private readonly agent: http.Agent;
  private readonly sockets: RawSocket[] = [];

  constructor(private readonly options: WeirOptions = {}) {
    const { config, caFile } = options;
    this.configFile = config === undefined ? undefined : writeConfig(config);
    this.agent = caFile
      ? new https.Agent({ keepAlive: true, ca: readFileSync(caFile) })
      : new http.Agent({ keepAlive: true });
  }

  get process(): WeirProcess {
    const run = this.runs.at(-1);
    if (!run) throw new Error("weir has not been started");
    return run;
  }

  /** Its clock and stores, for a command that works on its data. */
  get environment(): Record<string, string> {
    return { ...this.options.clock?.environment(), ...this.stores, ...this.options.env };
  }

  get port(): number {
    return Number(new URL(this.url).port);
  }

  async start(port = 0): Promise<void> {
    const { args = [], env, workers = 2, clock, launcher } = this.options;
    const serve = [
      "serve",
      "--port",
      `${port}`,
      "--data-dir",
      this.dataDir,
      "--workers",
      `${workers}`,
    ];
    if (this.configFile) serve.push("--config", this.configFile);
    if (process.env.WEIR_TEST_CLUSTER && this.runs.length === 0 && !env?.DATABASE_URL) {
      this.stores = { DATABASE_URL: await newDatabase() };
      // Without a config there is no supplied master key, and so no cluster.
      if (this.configFile) this.stores.REDIS_URL = await sharedRedisUrl();
      if (clock) this.stores.REDIS_TIME = "false";
    }
    const run = new WeirProcess([...serve, ...args], this.environment, launcher);
    this.runs.push(run);
    this.url = await this.printed(/^weir is listening on (\S+)\n/m);
    if (!this.configFile && this.runs.length === 1) {
      this.masterKey = await this.printed(/^Master key: (\S+)/m);
    }
  }

  /** Waits for this run to print a match, and gives its first group, or else all of it. */
  async printed(pattern: RegExp): Promise<string> {
    const run = this.process;
    await until(() => pattern.test(run.output) || run.exit !== undefined, `weir prints ${pattern}`);
    const match = pattern.exec(run.output);
    if (!match) throw new Error(`weir ended (${run.exit}) before ${pattern}:\n${run.output}`);
    return match[1] ?? match[0];
  }

  /** Gives the exit code, or the signal that ended it. */
  stop(signal: NodeJS.Signals = "SIGTERM"): Promise<number | string | undefined> {
    this.process.signal(signal);
    return this.process.exited();
  }

  async restart(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    await this.stop(signal);
    await this.start();
  }

  /** Rewrites the config file and sends SIGHUP. It does not wait for the reload. */
  reload(config: Config): void {
    writeConfig(config, this.configFile);
    this.process.signal("SIGHUP");
  }

  /** Ends the process, and throws if any run crashed or a sanitizer spoke. */
  async dispose(): Promise<void> {
    await this.stop("SIGKILL");
    this.agent.destroy();
    for (const raw of this.sockets) raw.socket.destroy();
    for (const { exit, output } of this.runs) {
      if (/^SIG(?!KILL)/.test(String(exit)) || /Sanitizer|runtime error:/.test(output)) {
        throw new Error(`weir crashed (${exit}):\n${output}`);
      }
    }
  }

  /** Begins a request, to be watched or hung up on. */
  begin(method: string, path: string, options: RequestOptions = {}): Call {
    return new Call(method, this.url + path, { agent: this.agent, ...options });
  }

  /** A whole request. Throws if there is no answer at all. */
  async request(method: string, path: string, options: RequestOptions = {}): Promise<Call> {
    const call = await this.begin(method, path, options).done;
    if (call.status === 0) throw call.error;
    return call;
  }

  get(path: string, key = this.masterKey): Promise<Call> {
    return this.request("GET", path, { key });
  }

  post(path: string, body: unknown, key = this.masterKey): Promise<Call> {
    return this.request("POST", path, { key, body });
  }

  /** The secret of a new key with these /key/generate fields. */
  async makeKey(fields: object = {}): Promise<string> {
    return ok(await this.post("/key/generate", fields)).key;
  }

  chat(key: string, fields: object = {}, headers: Headers = {}): Promise<Call> {
    return this.request("POST", "/v1/chat/completions", { key, body: chatBody(fields), headers });
  }

  beginChat(key: string, fields: object = {}, headers: Headers = {}): Call {
    return this.begin("POST", "/v1/chat/completions", { key, body: chatBody(fields), headers });
  }

  async usage(key: string): Promise<Json> {
    return ok(await this.get("/v1/usage", key));
  }

  /** The first row of /v1/usage that has these members: limit(key, {unit: "tokens"}). */
  async limit(key: string, where: object = {}): Promise<Json> {
    const { limits } = await this.usage(key);
    const wanted = Object.entries(where);
    const found = limits.find((row: Json) => wanted.every(([name, value]) => row[name] === value));
    if (!found) throw new Error(`No ${JSON.stringify(where)} in ${JSON.stringify(limits)}`);
    return found;
  }

  /** The key's ledger rows, or everyone's. */
  async spendLogs(key?: string): Promise<Json[]> {
    return ok(await this.get(key ? `/spend/logs?api_key=${key}` : "/spend/logs"));
  }

  /** The key's ledger rows once there are this many, for calls whose caller did not stay. */
  async untilLogged(key: string, count: number): Promise<Json[]> {
    await until(async () => (await this.spendLogs(key)).length >= count, `${count} are logged`);
    return this.spendLogs(key);
  }

  /** The official client, without retries unless they are asked for. */
  openai(key: string, options: ClientOptions = {}): OpenAI {
    return new OpenAI({ baseURL: `${this.url}/v1`, apiKey: key, maxRetries: 0, ...options });
  }

  async connect(): Promise<RawSocket> {
    const raw = await RawSocket.connect(this.port);
    this.sockets.push(raw);
    return raw;
  }
}
