// What a test imports. Most begin:
//   const { weir, provider, clock } = await setup(t, { now: NOON, config: { plans } });
//   const key = await weir.makeKey({ rpm_limit: 2 });
import type { TestContext } from "node:test";
import { FakeClock } from "./clock.ts";
import { MockProvider, type ProviderOptions } from "./provider.ts";
import { MASTER_KEY, MODEL, Weir, type WeirOptions } from "./weir.ts";

export * from "./clock.ts";
export * from "./expect.ts";
export * from "./files.ts";
export * from "./http.ts";
export * from "./meter.ts";
export * from "./postgres.ts";
export * from "./process.ts";
export * from "./prompts.ts";
export * from "./provider.ts";
export * from "./raw-socket.ts";
export * from "./servers.ts";
export * from "./wait.ts";
export * from "./weir.ts";

export const PROVIDER_KEY = "sk-provider-secret";
/** A Wednesday, far from the edge of any day, week or month. */
export const NOON = "2027-01-13T12:00:00Z";

export async function startProvider(
  t: TestContext,
  options?: ProviderOptions,
): Promise<MockProvider> {
  const provider = await MockProvider.start(options);
  t.after(() => provider.stop());
  return provider;
}

export async function startWeir(t: TestContext, options?: WeirOptions): Promise<Weir> {
  const weir = new Weir(options);
  t.after(() => weir.dispose());
  await weir.start();
  return weir;
}

/** An entry of model_list that calls the mock provider. `params` go in its litellm_params. */
export function deployment(provider: { url: string }, name: string, params: object = {}): object {
  const defaults = { model: "openai/gpt-4o-mini", api_base: provider.url, api_key: PROVIDER_KEY };
  return { model_name: name, litellm_params: { ...defaults, ...params } };
}

/** What MODEL costs: $1 a million tokens in and $2 a million out. */
export const PRICES = { input_cost_per_token: 0.000001, output_cost_per_token: 0.000002 };

interface Sections {
  general_settings?: object;
  [section: string]: unknown;
}

/** A config with MASTER_KEY and MODEL (at PRICES, at most 32,000 tokens out), and `sections`. */
export function configFor(provider: { url: string }, sections: Sections = {}): Sections {
  const model_info = { max_output_tokens: 32_000 };
  return {
    model_list: [{ ...deployment(provider, MODEL, PRICES), model_info }],
    ...sections,
    general_settings: { master_key: MASTER_KEY, ...sections.general_settings },
  };
}

export interface SetupOptions extends Omit<WeirOptions, "config" | "clock"> {
  /** Sections to add to the config, or to put in place of its own. */
  config?: Sections | ((provider: MockProvider) => Sections);
  provider?: ProviderOptions;
  /** Stops weir's wall clock at this time. Without it the clock is the real one. */
  now?: string | number;
}

/** Weir in front of a mock provider. Both end with the test. */
export async function setup(
  t: TestContext,
  { config, provider: providerOptions, now, ...options }: SetupOptions = {},
): Promise<{ weir: Weir; provider: MockProvider; clock: FakeClock | undefined }> {
  const provider = await startProvider(t, providerOptions);
  const clock = now === undefined ? undefined : new FakeClock(now);
  const sections = typeof config === "function" ? config(provider) : config;
  const weir = await startWeir(t, { ...options, clock, config: configFor(provider, sections) });
  return { weir, provider, clock };
}
