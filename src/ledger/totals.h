#pragma once

#include <cstdint>
#include <string>

#include "core/time.h"
#include "core/units.h"

namespace weir {

// Sums are kept in buckets this wide, which every time zone's midnight falls between.
Time bucket_of(Time time);

struct Totals {
  std::int64_t requests = 0;
  std::int64_t input = 0;
  std::int64_t cached = 0;
  std::int64_t output = 0;
  std::int64_t reasoning = 0;
  Nanodollars cost = 0;
  std::int64_t paid = 0;      // Only a grant has this: what it paid, in its unit.
  std::int64_t discount = 0;  // Of `input`: what the owner's token limits leave out as cached.

  Totals& operator+=(const Totals& other);
  bool operator==(const Totals&) const = default;
};

// One owner's use of one model in 15 minutes.
struct Rollup {
  Time bucket;
  std::string model;
  Totals totals;
  Time last_admission;
  // Its entries lie between these, inclusive.
  std::int64_t first_sequence = 0;
  std::int64_t last_sequence = 0;
};

}  // namespace weir
