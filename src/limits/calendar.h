#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/result.h"
#include "core/time.h"

namespace weir {

// The ledger sums use in buckets this wide, so every quota window starts and ends on one.
inline constexpr Micros kBucketWidth = std::chrono::minutes{15};

// The `per` of a limit, in one canonical form: "24h", "1d" and "day" are equal.
struct Period {
  enum class Kind : std::uint8_t { seconds, days, months, total };
  Kind kind = Kind::total;
  std::int32_t count = 0;

  // "second" … "month", "total", or a whole number with s, m, h, d, w or mo. A period of an hour
  // or more must be a multiple of 15 minutes. The error's message reads on from a field's name.
  static Result<Period> parse(std::string_view text);
  [[nodiscard]] std::string text() const;  // "minute", "5h", "month".
  // For buckets and sliding windows, where a month is 30 days. Not for `total`.
  [[nodiscard]] Micros length() const;

  bool operator==(const Period&) const = default;
};

struct Window {
  Time start;
  Time end;  // Not included. kNever for `total`.

  [[nodiscard]] bool contains(Time time) const { return start <= time && time < end; }
  bool operator==(const Window&) const = default;
};

// Where an owner's fixed windows fall.
struct Calendar {
  absl::TimeZone zone = absl::UTCTimeZone();
  // The local day on which a subscription's cycle began. Months and multi-day periods count from
  // it; without one, months start on the 1st and weeks on Monday.
  std::optional<absl::CivilDay> anchor;

  [[nodiscard]] Window window(Period period, Time time) const;
  [[nodiscard]] absl::CivilDay day_of(Time time) const;
  [[nodiscard]] Time start_of(absl::CivilDay day) const;
  // `time` plus the period; days and months keep the local time of day, and the 31st is clamped.
  [[nodiscard]] Time add(Time time, Period period) const;
};

// An IANA name such as "Asia/Tokyo". The error's message reads on from a field's name.
Result<absl::TimeZone> parse_zone(std::string_view name);

}  // namespace weir
