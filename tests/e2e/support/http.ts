import http, { type IncomingHttpHeaders } from "node:http";
import https from "node:https";
import { PATIENCE_MS, until } from "./wait.ts";

// biome-ignore lint/suspicious/noExplicitAny: it is the tests that check the shape of a reply.
export type Json = any;

export interface RequestOptions {
  key?: string;
  /** A string or Buffer is sent as it is, anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
  agent?: http.Agent;
}

/** A request under way, whose reply fills in as it arrives. */
export class Call {
  /** 0 until the head arrives. */
  status = 0;
  headers: IncomingHttpHeaders = {};
  text = "";
  /** Whether the body arrived up to its proper end. */
  complete = false;
  ended = false;
  error: Error | undefined;
  /** Resolves when the call ends, however it ends. */
  readonly done: Promise<this>;
  private readonly request: http.ClientRequest;

  constructor(method: string, url: string, { key, body, headers, agent }: RequestOptions = {}) {
    this.request = (url.startsWith("https:") ? https : http).request(url, {
      method,
      agent,
      timeout: PATIENCE_MS,
      headers: {
        ...(key !== undefined && { authorization: `Bearer ${key}` }),
        ...(body !== undefined && { "content-type": "application/json" }),
        // Node would send this body unframed, as the start of the next request.
        ...(body !== undefined && method === "DELETE" && { "transfer-encoding": "chunked" }),
        ...headers,
      },
    });
    this.request.on("timeout", () => this.request.destroy(new Error(`No answer from ${url}`)));
    this.done = new Promise((resolve) => this.receive(() => resolve(this)));
    const raw = typeof body === "string" || Buffer.isBuffer(body);
    this.request.end(raw ? body : JSON.stringify(body));
  }

  get body(): Json {
    return JSON.parse(this.text);
  }

  /** The data of each whole event so far, parsed unless it is "[DONE]". */
  get events(): Json[] {
    const whole = this.text.split("\n\n").slice(0, -1);
    const data = whole.filter((event) => event.startsWith("data: ")).map((event) => event.slice(6));
    return data.map((text) => (text === "[DONE]" ? text : JSON.parse(text)));
  }

  async untilEvents(count: number): Promise<void> {
    await until(() => this.ended || this.events.length >= count, `${count} events arrive`);
    if (this.events.length < count) {
      throw new Error(`The call ended before event ${count}: ${this.status} ${this.text}`);
    }
  }

  hangUp(): void {
    this.request.destroy();
  }

  /** Hangs up with a TCP reset. */
  reset(): void {
    this.request.socket?.resetAndDestroy();
  }

  private receive(onEnd: () => void): void {
    const end = () => {
      this.ended = true;
      onEnd();
    };
    this.request.on("error", (error) => {
      this.error = error;
      if (this.status === 0) end();
    });
    this.request.on("response", (response) => {
      this.status = response.statusCode ?? 0;
      this.headers = response.headers;
      response.setEncoding("utf8").on("data", (text: string) => {
        this.text += text;
      });
      response.on("close", () => {
        this.complete = response.complete;
        end();
      });
    });
  }
}

/** The body of a reply that must have succeeded. */
export function ok(reply: Call): Json {
  if (reply.status !== 200) throw new Error(`Expected 200, got ${reply.status}: ${reply.text}`);
  return reply.body;
}

/** How many replies had each status: {200: 10, 429: 90}. */
export function tally(replies: Call[]): Record<number, number> {
  const counts: Record<number, number> = {};
  for (const { status } of replies) counts[status] = (counts[status] ?? 0) + 1;
  return counts;
}
