#pragma once

#include "core/time.h"
#include "http/instant.h"

namespace weir {

using http::Instant;

// Budgets follow the calendar. Everything else in routing must not notice the clock being set.
struct Moment {
  Time wall;
  Instant steady;
};

inline double in_seconds(Micros time) { return std::chrono::duration<double>{time}.count(); }

inline Micros from_seconds(double seconds) {
  constexpr double kLongest = 1e8;
  return std::chrono::ceil<Micros>(
      std::chrono::duration<double>{std::clamp(seconds, 0.0, kLongest)});
}

}  // namespace weir
