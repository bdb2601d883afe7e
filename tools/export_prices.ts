// Usage: export_prices.ts OUTPUT
// Writes the prices to embed: a line for each provider, as its id, a space and its JSON, so that
// weir can parse one provider without the others.
import { writeFileSync } from "node:fs";
import { findProvider, type Provider } from "@pydantic/genai-prices";

const callable = [
  "openai",
  "azure",
  "anthropic",
  "google",
  "deepseek",
  "groq",
  "mistral",
  "x-ai",
  "together",
  "fireworks",
  "cerebras",
  "openrouter",
];
const prose = new Set(["name", "description", "price_comments"]);

function provider(id: string): Provider {
  const found = findProvider({ providerId: id });
  if (found?.id !== id) throw new Error(`genai-prices has no provider ${id}`);
  return found;
}

function line({ id, fallback_model_providers, models }: Provider): string {
  const json = JSON.stringify({ id, fallback_model_providers, models }, (key, value: unknown) =>
    prose.has(key) ? undefined : value,
  );
  return `${id} ${json}\n`;
}

const [output] = process.argv.slice(2);
if (!output) throw new Error("usage: export_prices.ts OUTPUT");
const fallbacks = callable.flatMap((id) => provider(id).fallback_model_providers ?? []);
writeFileSync(output, [...new Set([...callable, ...fallbacks])].map(provider).map(line).join(""));
