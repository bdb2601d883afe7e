#include "tokens/price.h"

#include <algorithm>

namespace weir {
namespace {

// Attodollars: holds the sum of four products of 63-bit numbers.
using Total = __uint128_t;
constexpr std::uint64_t kPerNanodollar = 1'000'000'000;

Total times(std::int64_t tokens, Attodollars price) {
  return Total{static_cast<std::uint64_t>(std::max<std::int64_t>(tokens, 0))} *
         static_cast<std::uint64_t>(price);
}

std::int64_t saturate(Total amount) {
  return static_cast<std::int64_t>(std::min<Total>(amount, kAmountMax));
}

Nanodollars round_down(Total total) {
  // Below $18 a multiplication stands in for the call that divides 128 bits.
  const auto low = static_cast<std::uint64_t>(total);
  return saturate(total == low ? low / kPerNanodollar : total / kPerNanodollar);
}

// Charges for a class out of what is left of its total. Providers' classes can overlap (cached
// audio), and no token may be charged twice.
Total take(std::int64_t& left, std::int64_t tokens, Attodollars price) {
  const auto taken = std::max<std::int64_t>(std::min(tokens, left), 0);
  left -= taken;
  return times(taken, price);
}

}  // namespace

Nanodollars Price::cost(const TokenUsage& usage) const {
  std::int64_t plain_input = usage.input;
  std::int64_t plain_output = usage.output;
  Total total = take(plain_input, usage.cached, cached);
  const std::int64_t for_hour =
      std::max<std::int64_t>(std::min(usage.cache_write_hour, usage.cache_write), 0);
  total += take(plain_input, for_hour, cache_write_hour);
  total += take(plain_input, usage.cache_write - for_hour, cache_write);
  total += take(plain_input, usage.audio_input, audio_input);
  total += take(plain_output, usage.reasoning, reasoning);
  total += take(plain_output, usage.audio_output, audio_output);
  total += times(plain_input, input) + times(plain_output, output) + times(usage.searches, search);
  return round_down(total + kPerNanodollar / 2);
}

void PriceCeiling::allow_searches(std::int64_t searches) {
  fees = round_down(times(fees, kPerNanodollar) + times(searches, search) + kPerNanodollar - 1);
}

Nanodollars PriceCeiling::cost(std::int64_t input_tokens, std::int64_t output_tokens) const {
  return round_down(times(input_tokens, input) + times(output_tokens, output) +
                    times(fees, kPerNanodollar) + kPerNanodollar - 1);
}

std::int64_t PriceCeiling::output_within(Nanodollars budget, std::int64_t input_tokens) const {
  const Total available = times(budget, kPerNanodollar);
  const Total spent = times(input_tokens, input) + times(fees, kPerNanodollar);
  if (budget < 0 || spent > available) return -1;
  if (output == 0) return kAmountMax;
  return saturate((available - spent) / static_cast<std::uint64_t>(output));
}

}  // namespace weir
