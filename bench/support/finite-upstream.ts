// Usage: finite-upstream.ts OPTIONS_JSON
// A provider of fixed capacity, which queues the calls that it has no slot for. A call's size is
// its max_tokens. It prints its URL, and GET gives its counts.
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface FiniteOptions {
  slots: number;
  /** On average. Each call takes from half to one and a half times as long. */
  msPerToken: number;
  /** A bucket of one second's requests, reported in OpenAI's headers. */
  requestsPerSecond?: number;
  /** Fails every call. */
  dead?: boolean;
}

const { slots, msPerToken, requestsPerSecond, dead }: FiniteOptions = JSON.parse(process.argv[2]);
const counts = { attempts: 0, refused: 0 };
const waiting: (() => void)[] = [];
let free = slots;
let room = requestsPerSecond ?? 0;
let filledAt = performance.now();

function takeRequest(response: ServerResponse, rate: number): boolean {
  const now = performance.now();
  room = Math.min(rate, room + ((now - filledAt) * rate) / 1000);
  filledAt = now;
  const fits = room >= 1;
  if (fits) room--;
  else response.setHeader("retry-after", 1);
  response.setHeader("x-ratelimit-limit-requests", rate);
  response.setHeader("x-ratelimit-remaining-requests", Math.floor(room));
  response.setHeader("x-ratelimit-reset-requests", `${Math.ceil((1 - room / rate) * 1000)}ms`);
  return fits;
}

async function complete(response: ServerResponse, tokens: number): Promise<void> {
  if (free > 0) free--;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  await new Promise((resolve) => setTimeout(resolve, tokens * msPerToken * (0.5 + Math.random())));
  const next = waiting.shift();
  if (next) next();
  else free++;
  const choices = [{ message: { role: "assistant", content: "Done." }, finish_reason: "stop" }];
  const usage = { prompt_tokens: 10, completion_tokens: tokens - 10, total_tokens: tokens };
  response.end(JSON.stringify({ id: "chatcmpl-finite", choices, usage }));
}

const server = createServer(async (request, response) => {
  response.setHeader("content-type", "application/json");
  if (request.method === "GET") return void response.end(JSON.stringify(counts));
  const { max_tokens } = JSON.parse(await text(request));
  counts.attempts++;
  if (dead || (requestsPerSecond && !takeRequest(response, requestsPerSecond))) {
    counts.refused++;
    response.writeHead(dead ? 500 : 429).end('{"error":{"message":"Not now."}}');
  } else {
    await complete(response, max_tokens);
  }
});
server.keepAliveTimeout = 0;
server.listen(0, "127.0.0.1", 4096, () => {
  console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
});
