import http from "node:http";
import { join } from "node:path";
import { Call, type Json, ok } from "../../tests/e2e/support/http.ts";
import { type Bench, built } from "./bench.ts";
import { ALL_CORES, LOAD_CORE, MEASURED_CORE } from "./cores.ts";
import type { Program } from "./program.ts";

export const MASTER_KEY = "sk-bench-master";
export const MODELS = ["gpt-4o-mini", "gpt-4o", "gpt-4.1"];

export interface GatewayOptions {
  /** Needed only if chat calls are made. */
  upstream?: string;
  /** One worker a core, as by default, in place of one pinned worker. */
  unpinned?: boolean;
  /** Sections to add to the config, or to put in place of its own. */
  config?: object;
}

/** `weir serve` with a data directory of its own, and a client for it. */
export class Gateway {
  url = "";
  program!: Program;
  private readonly dataDir: string;
  private readonly configFile: string;
  private readonly agent = new http.Agent({ keepAlive: true });

  constructor(
    private readonly bench: Bench,
    private readonly options: GatewayOptions = {},
  ) {
    const api_base = `${options.upstream ?? "http://127.0.0.1"}/v1`;
    const model_list = MODELS.map((name) => ({
      model_name: name,
      litellm_params: { model: `openai/${name}`, api_base, api_key: "sk-bench-provider" },
    }));
    const config = { model_list, general_settings: { master_key: MASTER_KEY }, ...options.config };
    this.configFile = bench.file("config.yaml", JSON.stringify(config));
    this.dataDir = bench.directory();
  }

  /** Returns once it says that it is ready. */
  async start(): Promise<this> {
    const files = ["--config", this.configFile, "--data-dir", this.dataDir];
    const serve = [built("weir"), "serve", "--port", "0", ...files];
    this.program = this.options.unpinned
      ? this.bench.start(serve, ALL_CORES)
      : this.bench.start([...serve, "--workers", "1"], MEASURED_CORE);
    this.url = await this.program.printed(/^weir is listening on (\S+)\n/m);
    await this.get("/health/readiness");
    return this;
  }

  get(path: string, key = MASTER_KEY): Promise<Json> {
    return this.request("GET", path, key);
  }

  post(path: string, body: unknown): Promise<Json> {
    return this.request("POST", path, MASTER_KEY, body);
  }

  async makeKey(fields: object): Promise<string> {
    return (await this.post("/key/generate", fields)).key;
  }

  /** Runs SQL on its database, and gives what that prints. Write only while it is stopped. */
  sql(script: string): Promise<string> {
    const command = ["sqlite3", "-bail", "-init", "/dev/null", join(this.dataDir, "weir.db")];
    return this.bench.start(command, LOAD_CORE).output(script);
  }

  /** Throws unless the ledger holds exactly this many successful calls, none of them estimated. */
  async expectEntries(expected: number): Promise<void> {
    const found = Number(
      await this.sql("SELECT count(*) FROM entries WHERE outcome = 0 AND NOT estimated"),
    );
    if (found !== expected) throw new Error(`the ledger has ${found} entries, not ${expected}`);
  }

  private async request(method: string, path: string, key: string, body?: unknown): Promise<Json> {
    const call = await new Call(method, this.url + path, { key, body, agent: this.agent }).done;
    if (call.error) throw call.error;
    return ok(call);
  }
}
