#pragma once

#include "core/time.h"

namespace weir {

// The time by which old data is deleted, which cannot be undone when a wrong clock is put right. It
// follows a step forward only once that has lasted a day.
class WaryClock {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  WaryClock(Time wall, Instant monotonic) : believed_{wall}, believed_at_{monotonic} {}

  Time now(Time wall, Instant monotonic) {
    constexpr Micros kDriftMax = std::chrono::minutes{1};
    const auto passed = std::chrono::floor<Micros>(monotonic - believed_at_);
    const Time expected = believed_ + passed;
    if (wall > expected + kDriftMax && passed < std::chrono::days{1}) return expected;
    believed_at_ = monotonic;
    return believed_ = wall;
  }

 private:
  Time believed_;
  Instant believed_at_;
};

}  // namespace weir
