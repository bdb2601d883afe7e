#pragma once

#include <atomic>

#include "core/time.h"

namespace weir::test {

using namespace std::chrono_literals;

inline constexpr Time kMidnight = std::chrono::sys_days{std::chrono::January / 13 / 2027};
inline constexpr Time kNoon = kMidnight + 12h;

class TestClock final : public Clock {
 public:
  [[nodiscard]] Time now() const override { return now_; }
  void set(Time time) { now_ = time; }
  void advance(Micros step) { now_ = now() + step; }

 private:
  std::atomic<Time> now_{kNoon};
};

}  // namespace weir::test
