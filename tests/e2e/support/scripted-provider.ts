import http, { type IncomingHttpHeaders, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Json } from "./http.ts";
import { listen } from "./servers.ts";
import { until } from "./wait.ts";
import * as wire from "./wire.ts";

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  /** A string or Buffer is sent as it is, anything else as JSON. */
  body?: unknown;
  events?: string[];
  /** Waits for release() after this many events. At 0, not even the head is sent. */
  holdAt?: number;
  /** Drops the connection in place of ending the body. */
  cut?: boolean;
  /** Writes this many bytes at a time. */
  pieceBytes?: number;
}

export interface Seen {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  text: string;
  body: Json;
}

const NOT_FOUND = { status: 404, body: { error: { message: "The provider has no such thing." } } };

/** A provider of every protocol, at any path, whose replies a test can write out in full. */
export class ScriptedProvider {
  /** Without a path. */
  origin = "";
  /** All requests but those for the list of models. */
  readonly requests: Seen[] = [];
  readonly listings: Seen[] = [];
  models: string[] = [];
  /** Responses by id, as a GET finds them. */
  readonly stored = new Map<string, Json>();
  private readonly script: Reply[] = [];
  private readonly gate: (() => void)[] = [];
  private static made = 0;

  static async start(t: TestContext): Promise<ScriptedProvider> {
    const provider = new ScriptedProvider();
    const server = http.createServer({ noDelay: true }, async (request, response) => {
      const { method = "", url = "", headers } = request;
      const sent = await text(request);
      const seen = { method, url, headers, text: sent, body: sent ? JSON.parse(sent) : undefined };
      await provider.send(provider.replyTo(seen), response);
    });
    server.keepAliveTimeout = 0;
    provider.origin = `http://127.0.0.1:${await listen(t, server)}`;
    return provider;
  }

  get url(): string {
    return `${this.origin}/v1`;
  }

  get last(): Seen {
    return this.requests[this.requests.length - 1];
  }

  /** Shapes the reply to the next POST. One with no body or events gets the usual ones. */
  next(reply: Reply): void {
    this.script.push(reply);
  }

  /** Ends a background response. */
  finish(id: string, answer: wire.Answer = {}): void {
    this.stored.set(id, wire.responses.whole({ id, ...answer }));
  }

  async untilHeld(): Promise<void> {
    await until(() => this.gate.length > 0, "the provider holds a call");
  }

  release(): void {
    for (const open of this.gate.splice(0)) open();
  }

  private replyTo(seen: Seen): Reply {
    const path = seen.url.split("?")[0];
    if (path.endsWith("/models")) {
      this.listings.push(seen);
      return { body: { data: this.models.map((id) => ({ id })) } };
    }
    this.requests.push(seen);
    const scripted = (seen.method === "POST" && this.script.shift()) || {};
    return scripted.body === undefined && scripted.events === undefined
      ? { ...this.usualReply(path, seen), ...scripted }
      : scripted;
  }

  private usualReply(path: string, seen: Seen): Reply {
    if (/\/(count|input)_tokens$/.test(path)) return { body: { input_tokens: 700 } };
    const [, id, action] = /\/responses\/([^/]+)\/?(.*)$/.exec(path) ?? [];
    if (id) return this.useStored(id, action, seen);
    if (path.endsWith("/responses")) return this.createResponse(seen.body);
    if (path.endsWith("/embeddings")) {
      return { body: wire.embeddings.whole({ base64: seen.body.encoding_format === "base64" }) };
    }
    if (path.endsWith("/messages")) return answer(wire.messages, seen.body);
    if (path.endsWith("/chat/completions")) return answer(wire.chat, seen.body);
    return path.endsWith("/completions") ? answer(wire.completions, seen.body) : NOT_FOUND;
  }

  private createResponse(request: Json): Reply {
    const id = `resp_${++ScriptedProvider.made}`;
    if (request.background) this.stored.set(id, wire.responses.running(id, "queued"));
    else if (request.store !== false) this.finish(id);
    if (request.background && !request.stream) return { body: this.stored.get(id) };
    return answer(wire.responses, request, { id });
  }

  private useStored(id: string, action: string, { method, url }: Seen): Reply {
    if (!this.stored.has(id)) return NOT_FOUND;
    if (action === "input_items") return { body: { object: "list", data: [], has_more: false } };
    if (action === "cancel") this.stored.set(id, wire.responses.running(id, "cancelled"));
    if (method === "DELETE") return { body: { id, deleted: this.stored.delete(id) } };
    if (!url.includes("stream=true")) return { body: this.stored.get(id) };
    const after = Number(/starting_after=(\d+)/.exec(url)?.[1] ?? -1);
    return { events: wire.responses.events({ id }).slice(after + 1) };
  }

  private async send(reply: Reply, response: ServerResponse): Promise<void> {
    const { status = 200, body, events, holdAt, pieceBytes } = reply;
    const type = events ? "text/event-stream" : "application/json";
    const isRaw = typeof body === "string" || Buffer.isBuffer(body);
    response.writeHead(status, { "content-type": type, ...reply.headers });
    for (const [index, part] of (events ?? [isRaw ? body : JSON.stringify(body)]).entries()) {
      if (index === holdAt) await new Promise<void>((open) => this.gate.push(open));
      const bytes = Buffer.from(part);
      const step = pieceBytes ?? bytes.length;
      for (let at = 0; at < bytes.length; at += step) {
        response.write(bytes.subarray(at, at + step));
        await nextTurn();
      }
    }
    // Ending the socket, unlike destroying it, first delivers what was written.
    if (reply.cut) response.socket?.end();
    else response.end();
  }
}

function answer(protocol: typeof wire.chat, request: Json, fields: object = {}): Reply {
  const given = { tool: request.tools?.length > 0, ...fields };
  return request.stream ? { events: protocol.events(given) } : { body: protocol.whole(given) };
}
