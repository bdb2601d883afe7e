import http from "node:http";
import https from "node:https";
import { join } from "node:path";
import type { Certificate } from "../../tests/e2e/support/files.ts";
import { Call, type Json } from "../../tests/e2e/support/http.ts";
import { type Bench, built } from "./bench.ts";
import { ALL_CORES, LOAD_CORE, MEASURED_CORE } from "./cores.ts";
import type { Program } from "./program.ts";

export const MASTER_KEY = "sk-bench-master";
export const MODELS = ["gpt-4o-mini", "gpt-4o", "gpt-4.1"];
const IDLE_MS = 30_000;

export interface GatewayOptions {
  /** Needed only if chat calls are made. */
  upstream?: string;
  /** One worker a core, as by default, in place of one pinned worker. */
  unpinned?: boolean;
  workers?: number;
  /** The provider's model behind the first of MODELS. */
  model?: string;
  /** The limit on a body, if this is above the default. */
  maxBodyBytes?: number;
  serves?: Certificate;
  trusts?: Certificate;
  /** Sections to add to the config, or to put in place of its own. */
  config?: object;
}

function configOf(options: GatewayOptions): object {
  const { upstream = "http://127.0.0.1", maxBodyBytes = 0, serves } = options;
  const model_list = MODELS.map((name, index) => ({
    model_name: name,
    litellm_params: {
      model: (index === 0 && options.model) || `openai/${name}`,
      api_base: `${upstream}/v1`,
      api_key: "sk-bench-provider",
    },
  }));
  const max_request_size_mb = maxBodyBytes > 32e6 ? Math.ceil(maxBodyBytes / 1e6) : undefined;
  return {
    model_list,
    general_settings: { master_key: MASTER_KEY, max_request_size_mb },
    server: serves && { certificate_file: serves.certFile, key_file: serves.keyFile },
    ...options.config,
  };
}

/** `weir serve` with a data directory of its own, and a client for it. */
export class Gateway {
  url = "";
  program!: Program;
  private readonly dataDir: string;
  readonly configFile: string;
  private readonly agent: http.Agent;

  constructor(
    private readonly bench: Bench,
    private readonly options: GatewayOptions = {},
  ) {
    const { serves } = options;
    // A request that crosses weir's own closing of an idle connection would be lost.
    this.agent = new (serves ? https : http).Agent({
      keepAlive: true,
      timeout: IDLE_MS,
      ca: serves?.cert,
    });
    const config = configOf(options);
    this.configFile = bench.file("config.yaml", JSON.stringify(config));
    this.dataDir = bench.directory();
  }

  /** Returns once it says that it is ready. */
  async start(): Promise<this> {
    const files = ["--config", this.configFile, "--data-dir", this.dataDir];
    const { unpinned, workers = unpinned ? undefined : 1, trusts } = this.options;
    const serve = [built("weir"), "serve", "--port", "0", ...files];
    if (workers) serve.push("--workers", `${workers}`);
    if (trusts) serve.unshift("env", `SSL_CERT_FILE=${trusts.certFile}`);
    this.program = this.bench.start(serve, unpinned ? ALL_CORES : MEASURED_CORE);
    this.url = await this.program.printed(/^weir is listening on (\S+)\n/m);
    await this.get("/health/readiness");
    return this;
  }

  async get(path: string, key = MASTER_KEY): Promise<Json> {
    return JSON.parse(await this.text(path, key));
  }

  text(path: string, key = MASTER_KEY): Promise<string> {
    return this.request("GET", path, key);
  }

  async post(path: string, body: unknown): Promise<Json> {
    return JSON.parse(await this.request("POST", path, MASTER_KEY, body));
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

  private async request(method: string, path: string, key: string, body?: unknown) {
    const call = await new Call(method, this.url + path, { key, body, agent: this.agent }).done;
    if (call.error) throw new Error(`${method} ${path}: ${call.error.message}`);
    if (call.status !== 200) throw new Error(`${path} answered ${call.status}: ${call.text}`);
    return call.text;
  }
}
