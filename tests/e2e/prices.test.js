import assert from "node:assert/strict";
import { test } from "node:test";
import { calcPrice, findProvider } from "@pydantic/genai-prices";
import { ask, seeded } from "./tokens-probe.js";

const providers =
  "openai azure anthropic google deepseek groq mistral x-ai together fireworks cerebras openrouter";
const { below, pick } = seeded(20270102);

function namesIn(match) {
  const parts = match.or ?? match.and;
  if (parts) return parts.flatMap(namesIn);
  return match.regex ? [] : Object.values(match);
}

function namesOf(providerId) {
  const own = findProvider({ providerId });
  const resold = (own.fallback_model_providers ?? []).map((id) => findProvider({ providerId: id }));
  return [own, ...resold]
    .flatMap((provider) => provider.models)
    .flatMap((model) => [model.id, `${model.id}-20260305`, ...namesIn(model.match)]);
}

// Cache and audio do not overlap here: weir's usage cannot say by how much they would.
function randomUsage() {
  const input = pick([900, 128000, 200000, 200001, 272000, 272001, 900000]);
  const audio = below(4) === 0;
  const written = audio ? 0 : below(input / 2);
  return {
    input_tokens: input,
    cache_read_tokens: audio ? 0 : below(input / 2),
    cache_write_tokens: written,
    input_audio_tokens: audio ? below(input) : 0,
    output_tokens: 5000,
    output_reasoning_tokens: audio ? 0 : below(5000),
    output_audio_tokens: audio ? below(5000) : 0,
    cache_write_1h_tokens: pick([0, below(written + 1)]),
    web_searches: below(3),
  };
}

function randomCall(providerId, model) {
  const tier = pick(["", "default", "flex", "priority", "fast"]);
  const day = pick([below(900), 700 + below(200)]);
  const timestamp = new Date(Date.UTC(2025, 0, 1 + day, 0, 30 * below(48)));
  return { providerId, model, tier, timestamp, usage: randomUsage() };
}

for (const provider of providers.split(" ")) {
  test(`${provider} is priced as genai-prices prices it, within the ceiling`, () => {
    const calls = namesOf(provider).flatMap((model) =>
      [1, 2, 3].map(() => randomCall(provider, model)),
    );
    const answers = ask(
      calls.map(({ model, tier, timestamp, usage }) => [
        provider,
        model,
        tier,
        timestamp,
        ...Object.values(usage),
      ]),
    );
    assert.ok(answers.some((answer) => answer?.[0] > 0));
    for (const [index, call] of calls.entries()) {
      const priceContext = { service_tier: call.tier };
      const expected = calcPrice(call.usage, call.model, { ...call, priceContext });
      const label = `${JSON.stringify(call)}: ${answers[index]}, not ${expected?.total_price}`;
      if (answers[index] === null) {
        assert.equal(expected?.model_price.input_mtok, undefined, label);
        continue;
      }
      const [cost, ceiling] = answers[index];
      assert.ok(Math.abs(cost - expected?.total_price * 1e9) < 0.51, label);
      assert.ok(cost <= ceiling, label);
    }
  });
}
