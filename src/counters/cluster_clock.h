#pragma once

#include <algorithm>
#include <atomic>

#include "http/instant.h"

namespace weir {

// Redis's time, carried forward by this node's monotonic clock, so that nodes agree on the time
// whatever their own clocks say.
class ClusterClock final : public Clock {
 public:
  [[nodiscard]] Time now() const override {
    return Time{http::steady_now().time_since_epoch() + offset_.load(std::memory_order_relaxed)};
  }

  // Redis's clock showed `time` between these two moments. Moves no further than that requires.
  void observe(Time time, http::Instant asked, http::Instant answered) {
    offset_ = std::clamp(offset_.load(), offset_at(time, answered), offset_at(time, asked));
  }

 private:
  static Micros offset_at(Time time, http::Instant instant) {
    return time.time_since_epoch() - instant.time_since_epoch();
  }

  std::atomic<Micros> offset_{offset_at(SystemClock{}.now(), http::steady_now())};
};

}  // namespace weir
