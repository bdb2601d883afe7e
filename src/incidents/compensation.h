#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "accounts/fields.h"
#include "limits/limit.h"

namespace weir::incidents {

// Stored by number: add to the end only.
enum class Strategy : std::uint8_t { reset, proportional, extension, refund, combined };
std::string_view name_of(Strategy strategy);

// An amount in each unit that a quota can have, and then days of subscription.
struct Amounts {
  static constexpr std::size_t kDays = static_cast<std::size_t>(Unit::concurrent);
  std::array<std::int64_t, kDays + 1> of{};

  std::int64_t& operator[](Unit unit) { return of.at(static_cast<std::size_t>(unit)); }
  Amounts& operator+=(const Amounts& other);
  // As {"tokens": 5, "usd": 0.25}, without the zeros.
  [[nodiscard]] json::object as_json() const;
};

// What an incident's victims are to get.
struct Compensation {
  static constexpr std::int64_t kWhole = 10'000;

  Strategy strategy = Strategy::refund;
  std::int64_t share = 0;  // Of kWhole.
  std::int32_t days = 0;
  std::string expires_in = "30d";
  Amounts ceiling;  // 0: none in that unit.

  [[nodiscard]] bool clears_periods() const {
    return strategy == Strategy::reset || strategy == Strategy::combined;
  }
  [[nodiscard]] bool reverses() const { return clears_periods() || strategy == Strategy::refund; }
  [[nodiscard]] std::int64_t share_of(std::int64_t amount) const;
  [[nodiscard]] Time grant_expiry(Time now) const;
  // A conflict that names the unit, if `total` is above the ceiling.
  [[nodiscard]] Result<> check_ceiling(const Amounts& total) const;
  [[nodiscard]] json::object as_json() const;
};

// Reads strategy, percent and days, from a body or a query.
Compensation read_strategy(Fields& fields);
Result<Compensation> read_compensation(const json::value& value, std::string_view field);

}  // namespace weir::incidents
