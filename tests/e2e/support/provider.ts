import { once } from "node:events";
import http, { type IncomingHttpHeaders, type ServerResponse } from "node:http";
import https from "node:https";
import type { AddressInfo, Socket } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Behaviour, ChatRequest } from "./behaviour.ts";
import { Completion, event } from "./completion.ts";
import { until } from "./wait.ts";

export interface ProviderOptions {
  port?: number;
  tls?: { cert: string; key: string };
  /** What /v1/models lists. */
  models?: { id: string; max_model_len?: number }[];
  behaviour?: Behaviour;
  /** False keeps only the counts, for long runs. */
  record?: boolean;
}

export interface SeenRequest {
  url: string;
  headers: IncomingHttpHeaders;
  text: string;
  body: ChatRequest;
}

const FAILURE = { message: "The mock provider failed.", type: "server_error", code: null };

function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

/** An OpenAI-style provider on loopback that keeps its own count of what it served. */
export class MockProvider {
  behaviour: Behaviour;
  /** The chat requests, in order of arrival. */
  readonly requests: SeenRequest[] = [];
  calls = 0;
  /** Calls that have begun and not ended. */
  active = 0;
  /** Calls whose caller hung up first. */
  cancelled = 0;
  connections = 0;
  inputTokens = 0;
  outputTokens = 0;

  private readonly server: http.Server | https.Server;
  private readonly gate = new Set<() => void>();

  private constructor(private readonly options: ProviderOptions) {
    this.behaviour = options.behaviour ?? {};
    this.server = options.tls ? https.createServer(options.tls) : http.createServer();
    this.server.keepAliveTimeout = 0;
    this.server.on("connection", (socket: Socket) => {
      this.connections++;
      socket.setNoDelay();
    });
    this.server.on("request", (request: http.IncomingMessage, response: ServerResponse) => {
      this.route(request, response).catch((error: Error) => {
        if (response.headersSent) response.destroy();
        else sendJson(response, 400, { error: { message: error.message } });
      });
    });
  }

  static async start(options: ProviderOptions = {}): Promise<MockProvider> {
    const provider = new MockProvider(options);
    await once(provider.server.listen(options.port ?? 0, "127.0.0.1", 4096), "listening");
    return provider;
  }

  get port(): number {
    return (this.server.address() as AddressInfo).port;
  }

  /** The value for api_base. */
  get url(): string {
    return `${this.options.tls ? "https" : "http"}://127.0.0.1:${this.port}/v1`;
  }

  get tokens(): number {
    return this.inputTokens + this.outputTokens;
  }

  /** The calls now waiting for release(). */
  get held(): number {
    return this.gate.size;
  }

  get last(): SeenRequest | undefined {
    return this.requests.at(-1);
  }

  async untilHeld(count: number): Promise<void> {
    await until(() => this.held >= count, `the provider holds ${count} calls`);
  }

  /** Lets the calls that have waited longest go on. */
  release(count = this.held): void {
    for (const open of [...this.gate].slice(0, count)) open();
  }

  /** Lets every held call go on, and stops holding by default. */
  open(): void {
    this.behaviour = { ...this.behaviour, hold: false };
    this.release();
  }

  closeIdleConnections(): void {
    this.server.closeIdleConnections();
  }

  async stop(): Promise<void> {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.server.closeAllConnections();
    await closed;
  }

  private async route(request: http.IncomingMessage, response: ServerResponse): Promise<void> {
    const url = request.url ?? "";
    if (url === "/v1/models") {
      const models = this.options.models ?? [{ id: "mock-model", max_model_len: 8192 }];
      const data = models.map((model) => ({ object: "model", owned_by: "mock", ...model }));
      sendJson(response, 200, { object: "list", data });
    } else if (url === "/counts") {
      const { calls, active, cancelled, inputTokens, outputTokens } = this;
      sendJson(response, 200, { calls, active, cancelled, inputTokens, outputTokens });
    } else if (url.includes("/chat/completions")) {
      const sent = await text(request);
      const seen = { url, headers: request.headers, text: sent, body: JSON.parse(sent) };
      if (this.options.record !== false) this.requests.push(seen);
      await this.chat(seen.body, response);
    } else {
      sendJson(response, 404, { error: { message: `No route ${url}` } });
    }
  }

  private async chat(request: ChatRequest, response: ServerResponse): Promise<void> {
    const behaviour = { ...this.behaviour, ...request.mock };
    const id = behaviour.id ?? `chatcmpl-mock-${this.calls}`;
    this.calls++;
    this.active++;
    response.once("close", () => {
      this.active--;
      if (!response.writableEnded && behaviour.fault !== "cut") this.cancelled++;
    });

    if (behaviour.delayMs) await sleep(behaviour.delayMs);
    if (behaviour.hold === true) await this.wait(response);
    if (response.destroyed) return;
    for (const [name, value] of Object.entries(behaviour.headers ?? {})) {
      response.setHeader(name, value);
    }
    if (behaviour.status) {
      sendJson(response, behaviour.status, { error: behaviour.error ?? FAILURE });
    } else if (behaviour.fault && behaviour.faultAfter === undefined) {
      fail(response, behaviour);
    } else {
      await this.serve(new Completion(id, request, behaviour), request, behaviour, response);
    }
  }

  private async serve(
    completion: Completion,
    { stream }: ChatRequest,
    behaviour: Behaviour,
    response: ServerResponse,
  ): Promise<void> {
    response.writeHead(200, { "content-type": stream ? "text/event-stream" : "application/json" });
    response.flushHeaders();
    this.inputTokens += completion.promptTokens;
    const faultAt = behaviour.fault && (stream ? behaviour.faultAfter : 1);
    let sent = 0;
    for (const piece of stream ? completion.events() : completion.whole()) {
      if (sent === behaviour.hold) await this.wait(response);
      if (behaviour.eventDelayMs) await sleep(behaviour.eventDelayMs);
      if (response.destroyed) return;
      if (sent++ === faultAt) return fail(response, behaviour);
      this.outputTokens += piece.tokens;
      if (!response.write(piece.text)) await drained(response);
    }
    response.end();
  }

  private wait(response: ServerResponse): Promise<void> {
    return new Promise((resolve) => {
      if (response.destroyed) return resolve();
      const open = () => {
        this.gate.delete(open);
        resolve();
      };
      this.gate.add(open);
      response.once("close", open);
    });
  }
}

function fail(response: ServerResponse, { fault, error }: Behaviour): void {
  // Ending the socket, unlike destroying it, first delivers what was written.
  if (fault === "cut") response.socket?.end();
  if (fault === "error") response.end(event({ error: error ?? FAILURE }).text);
  if (fault === "end") response.end();
}

function drained(response: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      response.off("drain", done).off("close", done);
      resolve();
    };
    response.on("drain", done).on("close", done);
  });
}
