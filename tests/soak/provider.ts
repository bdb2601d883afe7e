import { once } from "node:events";
import http, { type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { WORD } from "../e2e/support/prompts.ts";
import { chat, completions, embeddings, messages, responses } from "../e2e/support/wire.ts";
import { type Plan, upTo } from "./plan.ts";

export interface Tokens {
  input: number;
  output: number;
}

const WIRE = { chat, completions, embeddings, messages, responses };

function piecesOf({ protocol, stream, wordsPerEvent }: Plan, { input, output }: Tokens): string[] {
  const usage = ["responses", "messages"].includes(protocol)
    ? { input_tokens: input, output_tokens: output }
    : { prompt_tokens: input, completion_tokens: output };
  if (!stream || protocol === "embeddings") {
    const body = JSON.stringify(WIRE[protocol].whole({ usage }));
    return [body.slice(0, 20), body.slice(20)];
  }
  const words = `"${WORD.repeat(wordsPerEvent)}"`;
  return WIRE[protocol].events({ usage }).map((event) => event.replace(`"${WORD}"`, words));
}

/** A provider of every protocol that reports random usage, and keeps its own record of it. */
export class SoakProvider {
  /** What it meant to report for the last attempt at each call. */
  readonly reports = new Map<string, Tokens>();
  active = 0;

  private readonly server = http.createServer({ keepAliveTimeout: 0 }, (request, response) => {
    this.active++;
    response.once("close", () => this.active--);
    json(request).then(
      (body) => this.answer((body as { plan: Plan }).plan, response),
      () => response.destroy(),
    );
  });

  async start(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
  }

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/v1`;
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async answer(plan: Plan, response: ServerResponse): Promise<void> {
    const { id, fault, protocol } = plan;
    const isFirstTry = !this.reports.has(id);
    const output = protocol === "embeddings" ? 0 : 4 * plan.wordsPerEvent + 10 + upTo(80);
    const tokens = { input: plan.promptWords + 10 + upTo(plan.promptWords / 10), output };
    this.reports.set(id, tokens);
    if (fault === "silence") return;
    if (fault === "status" || fault === "throttle" || (fault === "first-try" && isFirstTry)) {
      response.writeHead(fault === "throttle" ? 429 : 500, { "retry-after-ms": "20" });
      response.end(JSON.stringify({ error: { message: "A planned fault." } }));
      return;
    }
    const pieces = piecesOf(plan, tokens);
    if (fault === "cut") pieces.length = Math.min(pieces.length - 1, upTo(4));
    const type = plan.stream ? "text/event-stream" : "application/json";
    response.writeHead(200, { "content-type": type });
    while (pieces.length > 0 && !response.destroyed) {
      response.write(pieces.splice(0, upTo(4)).join(""));
      await sleep(upTo(15));
    }
    if (fault === "cut") response.socket?.end();
    else response.end();
  }
}
