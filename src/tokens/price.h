#pragma once

#include <cstdint>
#include <string>

#include "core/units.h"

namespace weir {

// The price of one token in 10^-18 dollars, which holds any published price exactly.
using Attodollars = std::int64_t;
inline constexpr int kAttodollarScale = 18;

// What each class of token costs for one call. Every member is filled in: a class with no price
// of its own has that of its total.
struct Price {
  Attodollars input = 0;
  Attodollars cached = 0;
  Attodollars cache_write = 0;
  Attodollars audio_input = 0;
  Attodollars output = 0;
  Attodollars reasoning = 0;
  Attodollars audio_output = 0;
  Attodollars cache_write_hour = 0;
  Attodollars search = 0;  // For one hosted search.
  // For the ledger, in dollars a million tokens or a thousand searches. Classes priced as their
  // total, and free searches, are left out: "input=0.15 cached=0.075 output=0.6 search=10".
  std::string text;

  // Rounds once, half up, and saturates at kAmountMax.
  [[nodiscard]] Nanodollars cost(const TokenUsage& usage) const;
};

// The most that a token of input and a token of output can cost.
struct PriceCeiling {
  Attodollars input = 0;
  Attodollars output = 0;
  Attodollars search = 0;  // For one hosted search.
  Nanodollars fees = 0;    // What the call may cost besides its tokens.

  // Adds to `fees` what this many searches can cost.
  void allow_searches(std::int64_t searches);
  // Rounds up, and saturates at kAmountMax.
  [[nodiscard]] Nanodollars cost(std::int64_t input_tokens, std::int64_t output_tokens) const;
  // The most output whose cost, with this input and the fees, is within `budget`. Negative if those
  // alone are not; kAmountMax if output is free.
  [[nodiscard]] std::int64_t output_within(Nanodollars budget, std::int64_t input_tokens) const;
};

}  // namespace weir
