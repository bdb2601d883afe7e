#pragma once

#include <algorithm>
#include <chrono>

#include "core/time.h"

namespace weir::http {

// Monotonic time.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Micros>;

inline Instant steady_now() { return std::chrono::floor<Micros>(std::chrono::steady_clock::now()); }

// Makes a delay that stands for "never" safe to add.
inline Micros bounded(Micros delay) {
  return std::clamp<Micros>(delay, Micros{0}, std::chrono::years{10});
}

inline Instant from_now(Micros delay) { return steady_now() + bounded(delay); }

}  // namespace weir::http
