// What a test of the five protocols imports, besides index.ts. Most begin:
//   const { weir, provider, key, call } = await setupProtocols(t);
import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import Anthropic, { type ClientOptions } from "@anthropic-ai/sdk";
import { FakeClock } from "./clock.ts";
import { assertHas } from "./expect.ts";
import type { Call, Json } from "./http.ts";
import { deployment, NOON, PRICES, type SetupOptions, startWeir } from "./index.ts";
import { ScriptedProvider } from "./scripted-provider.ts";
import { MASTER_KEY, type Weir } from "./weir.ts";

export * from "./scripted-provider.ts";
export * as wire from "./wire.ts";

const HELLO = [{ role: "user", content: "Hello" }];

/** Each protocol's path, least request and usual output cap. */
export const ROUTES = {
  chat: {
    path: "/v1/chat/completions",
    body: { model: "gpt", messages: HELLO },
    cap: "max_tokens",
  },
  completions: {
    path: "/v1/completions",
    body: { model: "gpt", prompt: "Hello" },
    cap: "max_tokens",
  },
  embeddings: { path: "/v1/embeddings", body: { model: "gpt", input: "Hello" }, cap: undefined },
  responses: {
    path: "/v1/responses",
    body: { model: "gpt", input: "Hello" },
    cap: "max_output_tokens",
  },
  messages: {
    path: "/v1/messages",
    body: { model: "claude", messages: HELLO, max_tokens: 100 },
    cap: "max_tokens",
  },
};

export type Protocol = keyof typeof ROUTES;
export const PROTOCOLS = Object.keys(ROUTES) as Protocol[];
export const STREAMING = PROTOCOLS.filter((protocol) => protocol !== "embeddings");

/** $1 a million tokens in, $0.10 from the cache, $1.25 to it ($2 for an hour), and $2 out. */
export const CACHE_PRICES = {
  ...PRICES,
  cache_read_input_token_cost: 0.0000001,
  cache_creation_input_token_cost: 0.00000125,
  cache_creation_input_token_cost_above_1hr: 0.000002,
};

/** The models "gpt" and "claude", at CACHE_PRICES. `params` go in the litellm_params of both. */
export function usualModels(provider: ScriptedProvider, params: object = {}): object[] {
  return Object.entries({ gpt: "openai/gpt-4o", claude: "anthropic/claude-opus-5" }).map(
    ([name, model]) => deployment(provider, name, { model, ...CACHE_PRICES, ...params }),
  );
}

export const daily = (unit: string, limit = 10_000_000) => ({ unit, per: "day", limit });

interface Options extends Pick<SetupOptions, "env" | "args"> {
  models?: (provider: ScriptedProvider) => object[];
  config?: object;
  /** The fields of the key. By default it has a large quota of tokens. */
  key?: object;
  /** Lets weir's wall clock run. Otherwise it stands at NOON. */
  realTime?: boolean;
}

/** Weir in front of a scripted provider, with no retries, and a key that `call` and `begin` use. */
export async function setupProtocols(t: TestContext, options: Options = {}) {
  const { models = usualModels, key: fields = { limits: [daily("tokens")] }, env, args } = options;
  const provider = await ScriptedProvider.start(t);
  const config = {
    model_list: models(provider),
    general_settings: { master_key: MASTER_KEY },
    router_settings: { num_retries: 0 },
    ...options.config,
  };
  const clock = options.realTime ? undefined : new FakeClock(NOON);
  const weir = await startWeir(t, { config, clock, env, args });
  return { weir, provider, clock, ...callerOf(weir, await weir.makeKey(fields)) };
}

/** Calls made with one key. */
export function callerOf(weir: Weir, key: string) {
  const begin = (protocol: Protocol, fields: object = {}, headers: Record<string, string> = {}) => {
    const { path, body } = ROUTES[protocol];
    return weir.begin("POST", path, { key, body: { ...body, ...fields }, headers });
  };
  const call = (...request: Parameters<typeof begin>) => begin(...request).done;
  return { key, begin, call };
}

/** Anthropic's official client, without retries unless they are asked for. */
export function anthropic(weir: Weir, apiKey: string, options: ClientOptions = {}): Anthropic {
  return new Anthropic({ baseURL: weir.url, apiKey, authToken: null, maxRetries: 0, ...options });
}

/** The ledger row of a call. */
export async function rowOf(weir: Weir, reply: Call): Promise<Json> {
  const id = reply.headers["x-request-id"];
  const rows = (await weir.spendLogs()).filter((row) => row.request_id === id);
  assert.equal(rows.length, 1, `The call has ${rows.length} rows: ${reply.status} ${reply.text}`);
  return rows[0];
}

/** The input and output tokens of each of a key's ledger rows. */
export async function chargesOf(weir: Weir, key: string): Promise<number[][]> {
  return (await weir.spendLogs(key)).map((row) => [row.prompt_tokens, row.completion_tokens]);
}

/** Asserts a row's tokens, its cost in millionths of a dollar, and whether it is an estimate. */
export function assertCharge(
  row: Json,
  [input, output, micros]: number[],
  estimated = false,
): void {
  assertHas(row, { prompt_tokens: input, completion_tokens: output });
  assert.equal(Math.round(row.spend * 1e9), Math.round(micros * 1000));
  assert.equal(Boolean(row.metadata.estimated), estimated);
}

/** The data of each whole event of a stream so far, named or not. */
export function eventsOf(reply: Call): Json[] {
  const lines = reply.text.matchAll(/^data: (\{.*)\r?\n\r?\n/gm);
  return Array.from(lines, (line) => JSON.parse(line[1]));
}

export async function collect<T>(
  stream: AsyncIterable<T> | Promise<AsyncIterable<T>>,
): Promise<T[]> {
  const events: T[] = [];
  for await (const event of await stream) events.push(event);
  return events;
}
