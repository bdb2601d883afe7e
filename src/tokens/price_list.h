#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.h"
#include "tokens/price.h"

namespace weir {

// What moves a call's price, besides its length.
struct PriceTerms {
  std::string_view service_tier;
  bool fast = false;     // Anthropic's speed.
  bool us_only = false;  // Anthropic's inference_geo.
  // Whether a ceiling must cover audio tokens, and cache writes that last an hour.
  bool audio = false;
  bool caches_for_hour = false;
  Time time;  // Of admission, for the price and the ceiling alike.
};

// All the prices of one model: by date, time of day, service tier and length of input.
class Tariff {
 public:
  virtual ~Tariff() = default;

  // The price for a call, on the terms that the response names. Lives as long as the tariff.
  [[nodiscard]] virtual const Price& price(std::int64_t input_tokens,
                                           const PriceTerms& terms) const = 0;
  // The dearest that can apply to a call of at most this much input that asks for these terms.
  // With no tier or "auto" the provider chooses, so any can apply.
  [[nodiscard]] virtual PriceCeiling ceiling(std::int64_t input_tokens,
                                             const PriceTerms& terms) const = 0;
};

struct ModelFacts {
  std::shared_ptr<const Tariff> tariff;  // Null: no known price.
  std::int64_t context_tokens = 0;       // 0: unknown.
  std::int64_t max_output_tokens = 0;    // 0: unknown.
};

// Prices from the config, under LiteLLM's names such as "input_cost_per_token".
using PriceOverrides = std::map<std::string, Attodollars, std::less<>>;
bool is_price_field(std::string_view name);
// Two more of its keys, whose values multiply every token price. 10^18 stands for 1.
inline constexpr std::string_view kFastFactorField = "provider_specific_entry.fast";
inline constexpr std::string_view kUsOnlyFactorField = "provider_specific_entry.us";

// `listed` (which may be null) with the overrides applied. Null if that leaves input or output
// without a price. A base price replaces all that is listed for its class: steps, tiers and the
// classes that are part of it. `listed` must come from a PriceList or from this function.
std::shared_ptr<const Tariff> override_tariff(std::shared_ptr<const Tariff> listed,
                                              const PriceOverrides& overrides);

// Published prices and sizes of models. Immutable and thread-safe.
class PriceList {
 public:
  virtual ~PriceList() = default;

  static std::shared_ptr<const PriceList> built_in();
  // A genai-prices data.json, consulted before the built-in list.
  static Result<std::shared_ptr<const PriceList>> parse(std::string_view json);

  // `provider` is genai-prices' id: "openai", "google". Slow: keep the answer.
  [[nodiscard]] virtual ModelFacts find(std::string_view provider,
                                        std::string_view model) const = 0;
};

}  // namespace weir
