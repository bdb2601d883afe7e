#pragma once

#include <cstdint>
#include <string_view>

namespace weir::pricing {

// A multiplier, in units of 10^-18.
using Factor = std::int64_t;
inline constexpr Factor kOnce = 1'000'000'000'000'000'000;

// What Anthropic's options multiply every token price by. They stack. The price list has no such
// figures, so the defaults are those of its current models.
struct Surcharges {
  Factor fast = 2 * kOnce;
  Factor us_only = kOnce + kOnce / 10;
};

// By the model's id in the price list.
inline Surcharges surcharges_of(std::string_view id) {
  if (id == "claude-opus-4-6") return {.fast = 6 * kOnce};
  return {};
}

}  // namespace weir::pricing
