#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

namespace weir {

// Counts of values by the first of `Bounds` that they do not exceed. Not thread-safe.
template <const auto& Bounds>
struct Histogram {
  std::array<std::int64_t, Bounds.size() + 1> buckets{};  // The last is for larger values.
  std::int64_t sum = 0;

  void add(std::int64_t value) {
    ++buckets[std::ranges::lower_bound(Bounds, value) - Bounds.begin()];
    sum += value;
  }
  [[nodiscard]] std::int64_t count() const { return std::reduce(buckets.begin(), buckets.end()); }

  Histogram& operator+=(const Histogram& other) {
    std::ranges::transform(buckets, other.buckets, buckets.begin(), std::plus{});
    sum += other.sum;
    return *this;
  }
};

}  // namespace weir
