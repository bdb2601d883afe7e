#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

using Micros = std::chrono::microseconds;
// Wall time. It can step either way, so timeouts use the event loop's timers instead.
using Time = std::chrono::sys_time<Micros>;

inline constexpr Time kEpoch{};
// Later than any real time, yet exact as a double and safe to add a duration to.
inline constexpr Time kNever{Micros{(std::int64_t{1} << 53) - 1}};

class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual Time now() const = 0;
};

class SystemClock final : public Clock {
 public:
  [[nodiscard]] Time now() const override {
    return std::chrono::floor<Micros>(std::chrono::system_clock::now());
  }
};

// RFC 3339 in UTC, with as many fractional digits as the time needs.
std::string format_time(Time time);

// Reads RFC 3339, or a date or "YYYY-MM-DD HH:MM:SS" taken as UTC, from 1970 until kNever.
std::optional<Time> parse_time(std::string_view text);

// As OpenAI writes waits: "577ms", "6s", "1m26s", "2h0m5s". Rounds up.
std::string format_wait(Micros wait);

}  // namespace weir
