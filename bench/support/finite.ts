import { fileURLToPath } from "node:url";
import { Call, ok } from "../../tests/e2e/support/http.ts";
import type { Bench } from "./bench.ts";
import { LOAD_CORE } from "./cores.ts";
import type { FiniteOptions } from "./finite-upstream.ts";
import { Gateway, MODELS } from "./gateway.ts";

const SCRIPT = fileURLToPath(new URL("finite-upstream.ts", import.meta.url));

export function bodyOf(tokens: number, fields: object = {}): string {
  const messages = [{ role: "user", content: "Go." }];
  return JSON.stringify({ model: MODELS[0], max_tokens: tokens, messages, ...fields });
}

/** Weir with one model, deployed at each of these providers. `params` go to every deployment. */
export async function startBefore(bench: Bench, providers: FiniteOptions[], params: object = {}) {
  const start = (options: FiniteOptions) =>
    bench
      .start([process.execPath, ...process.execArgv, SCRIPT, JSON.stringify(options)], LOAD_CORE)
      .printed(/^(\S+)\n/);
  const urls = await Promise.all(providers.map(start));
  const model_list = urls.map((url) => ({
    model_name: MODELS[0],
    litellm_params: { model: `openai/${MODELS[0]}`, api_base: `${url}/v1`, ...params },
  }));
  const plans = { double: { weight: 2 } };
  const weir = await new Gateway(bench, { config: { model_list, plans } }).start();
  const count = async (name: "attempts" | "refused") => {
    const replies = await Promise.all(urls.map((url) => new Call("GET", url).done));
    return replies.reduce((sum, reply) => sum + ok(reply)[name], 0);
  };
  return { weir, count };
}
