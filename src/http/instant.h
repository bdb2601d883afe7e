#pragma once

#include <algorithm>
#include <chrono>

#include "core/time.h"

namespace weir::http {

// Monotonic time.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Micros>;

inline Instant steady_now() { return std::chrono::floor<Micros>(std::chrono::steady_clock::now()); }

// Any delay is safe: one that stands for "never" does not overflow.
inline Instant from_now(Micros delay) {
  return steady_now() + std::clamp<Micros>(delay, Micros{0}, std::chrono::years{10});
}

}  // namespace weir::http
