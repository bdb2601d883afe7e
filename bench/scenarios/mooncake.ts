// How near the re-sent prefix that weir finds comes to a production trace's own record of it.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { Call, ok } from "../../tests/e2e/support/http.ts";
import { Workload } from "../../tests/e2e/support/workload.ts";
import type { Bench, Scenario } from "../support/bench.ts";
import { type Figure, shown } from "../support/figures.ts";
import { Gateway, MODELS } from "../support/gateway.ts";
import { COMPLETION } from "../support/replies.ts";

const BLOCK_TOKENS = 512;
const WORDS = new Workload(1, [], false).words(200_000).split(" ");

interface Request {
  input_length: number;
  output_length: number;
  hash_ids: number[];
}

type Layout = (blocks: string[]) => object[];

const LAYOUTS: Record<string, Layout> = {
  "one message": (blocks) => [{ role: "user", content: blocks.join(" ") }],
  "a message a block": (blocks) => blocks.map((content) => ({ role: "user", content })),
};

function readRequests(path: string): Request[] {
  const lines = readFileSync(path, "utf8").trimEnd().split("\n");
  return lines.map((line, index) => {
    const request = line.startsWith("{") && JSON.parse(line);
    if (request.input_length > 0 && request.output_length >= 0 && request.hash_ids) return request;
    throw new Error(`${path}:${index + 1}: expected input_length, output_length and hash_ids`);
  });
}

function resentByIds(requests: Request[]): number {
  const seen = new Set<number>();
  let tokens = 0;
  for (const { input_length, hash_ids } of requests) {
    tokens += Math.min(input_length, BLOCK_TOKENS * hash_ids.filter((id) => seen.has(id)).length);
    for (const id of hash_ids) seen.add(id);
  }
  return tokens;
}

/** A word for each token, and the same words for the same id. */
function blocksOf({ input_length, hash_ids }: Request): string[] {
  return hash_ids.map((id, index) => {
    const start = (id * 7919) % (WORDS.length - BLOCK_TOKENS);
    const tokens = Math.min(BLOCK_TOKENS, input_length - index * BLOCK_TOKENS);
    return [id, ...WORDS.slice(start, start + tokens - 1)].join(" ");
  });
}

async function replay(bench: Bench, requests: Request[], layout: Layout): Promise<number> {
  let usage = {};
  const provider = http.createServer({ noDelay: true }, (request, response) => {
    request.resume().on("end", () => {
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify({ ...JSON.parse(COMPLETION), usage }));
    });
  });
  await once(provider.listen(0, "127.0.0.1").unref(), "listening");
  const upstream = `http://127.0.0.1:${(provider.address() as AddressInfo).port}`;
  const weir = await new Gateway(bench, { upstream }).start();
  const key = await weir.makeKey({});
  const agent = new http.Agent({ keepAlive: true });
  for (const request of requests) {
    usage = { prompt_tokens: request.input_length, completion_tokens: request.output_length };
    const body = { model: MODELS[0], messages: layout(blocksOf(request)) };
    ok(await new Call("POST", `${weir.url}/v1/chat/completions`, { key, body, agent }).done);
  }
  await weir.expectEntries(requests.length);
  const { causes } = await weir.get("/v1/usage/explain", key);
  await weir.program.stop("SIGKILL");
  return causes[1].tokens;
}

export const mooncake: Scenario = async (bench) => {
  const path = bench.options.mooncake;
  if (!path) return [{ name: "Skipped", note: "give the trace with `--mooncake PATH`" }];
  const requests = readRequests(path).slice(0, bench.size(Number.POSITIVE_INFINITY, 1000));
  const expected = resentByIds(requests);
  const figures: Figure[] = [];
  for (const [name, layout] of Object.entries(LAYOUTS)) {
    const found = await replay(bench, requests, layout);
    figures.push({
      name: `Error in the re-sent prefix, ${name}`,
      value: 100 * Math.abs(found / expected - 1),
      unit: "%",
      atMost: 5,
      note: `${shown(found)} tokens, and ${shown(expected)} by hash_ids`,
    });
  }
  return figures;
};
