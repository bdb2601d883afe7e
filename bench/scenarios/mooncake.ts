// How near the re-sent prefix that weir finds comes to a production trace's own record of it.
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { Call, ok } from "../../tests/e2e/support/http.ts";
import { Workload } from "../../tests/e2e/support/workload.ts";
import type { Bench, Scenario } from "../support/bench.ts";
import { type Figure, shown } from "../support/figures.ts";
import { Gateway, MODELS } from "../support/gateway.ts";
import { COMPLETION } from "../support/replies.ts";
import { type MooncakeCall, readMooncake, WITHOUT_TRACES } from "../support/traces.ts";

const BLOCK_TOKENS = 512;
const WORDS = new Workload(1, [], false).words(200_000).split(" ");

type Layout = (blocks: string[]) => object[];

const LAYOUTS: Record<string, Layout> = {
  "one message": (blocks) => [{ role: "user", content: blocks.join(" ") }],
  "a message a block": (blocks) => blocks.map((content) => ({ role: "user", content })),
};

function resentByIds(requests: MooncakeCall[]): number {
  const seen = new Set<number>();
  let tokens = 0;
  for (const { input_length, hash_ids } of requests) {
    tokens += Math.min(input_length, BLOCK_TOKENS * hash_ids.filter((id) => seen.has(id)).length);
    for (const id of hash_ids) seen.add(id);
  }
  return tokens;
}

/** A word for each token, and the same words for the same id. */
function blocksOf({ input_length, hash_ids }: MooncakeCall): string[] {
  return hash_ids.map((id, index) => {
    const start = (id * 7919) % (WORDS.length - BLOCK_TOKENS);
    const tokens = Math.min(BLOCK_TOKENS, input_length - index * BLOCK_TOKENS);
    return [id, ...WORDS.slice(start, start + tokens - 1)].join(" ");
  });
}

async function replay(bench: Bench, requests: MooncakeCall[], layout: Layout): Promise<number> {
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
  if (bench.options.traces === undefined) return WITHOUT_TRACES;
  const requests = readMooncake(bench.options.traces).slice(0, bench.size(Infinity, 1000));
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
