#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

using Nanodollars = std::int64_t;
inline constexpr Nanodollars kDollar = 1'000'000'000;

// Limits and amounts stay at or below this, so that a double holds them exactly.
inline constexpr std::int64_t kAmountMax = (std::int64_t{1} << 53) - 1;

// Sums of money stop here, so that any two can be added. One entry can cost kAmountMax, and a sum
// that wrapped round would open a spent quota.
inline constexpr Nanodollars kMoneySumMax = (Nanodollars{1} << 62) - 1;
constexpr Nanodollars add_money(Nanodollars left, Nanodollars right) {
  const Nanodollars sum = left + right;
  if (sum < -kMoneySumMax) return -kMoneySumMax;
  return sum < kMoneySumMax ? sum : kMoneySumMax;
}
constexpr void add_money_to(Nanodollars& sum, Nanodollars more) { sum = add_money(sum, more); }

// A key, user, team, customer or grant. Ids are never reused.
using OwnerId = std::int64_t;
inline constexpr OwnerId kGateway = 0;
inline constexpr OwnerId kNobody = -1;

enum class Priority : std::uint8_t { low, normal, critical };
std::string_view name_of(Priority priority);
std::optional<Priority> parse_priority(std::string_view text);  // In any case.

// What a call used. Each indented class is a part of the total above it.
struct TokenUsage {
  std::int64_t input = 0;
  std::int64_t cached = 0;       //   read from the provider's cache
  std::int64_t cache_write = 0;  //   written to it
  std::int64_t audio_input = 0;  //   audio
  std::int64_t output = 0;
  std::int64_t reasoning = 0;         //   thinking
  std::int64_t audio_output = 0;      //   audio
  std::int64_t cache_write_hour = 0;  // The part of cache_write that is kept for an hour.
  std::int64_t searches = 0;  // Calls of a hosted web search, which have a fee of their own.

  TokenUsage& operator+=(const TokenUsage& other);
  TokenUsage operator-() const;
  bool operator==(const TokenUsage&) const = default;
};

// Reads "0.25" or "1.5e-7" exactly, as a count of 10^-scale. Empty if the text is not such a
// number, is negative, overflows or has digits finer than the scale.
std::optional<std::int64_t> parse_decimal(std::string_view text, int scale);
// The reverse, with no exponent and no trailing zeros.
std::string format_decimal(std::int64_t count, int scale);

inline std::string format_dollars(Nanodollars amount) { return format_decimal(amount, 9); }
inline double to_dollars(Nanodollars amount) { return static_cast<double>(amount) / kDollar; }

}  // namespace weir
