#include "insight/pace.h"

#include "quota/claims.h"

namespace weir {
namespace {

constexpr int kPaceSamplesPerWindow = 24;

Micros pace_sample(Window window) {
  if (window.end == kNever) return std::chrono::days{1};
  return std::max((window.end - window.start) / kPaceSamplesPerWindow, 2 * kBucketWidth);
}

}  // namespace

Pace::Pace(const Limit& limit, Window window, Time now)
    : limit_{limit},
      window_{window},
      now_{now},
      start_{std::max(window.start, now - pace_sample(window))} {}

// The bucket in which the sample starts is left out, so that the pace errs low.
Time Pace::from() const {
  return start_ == window_.start ? start_ : bucket_of(start_) + kBucketWidth;
}

std::optional<Time> Pace::spends(std::int64_t left, std::span<const Rollup> recent) const {
  std::int64_t used = 0;
  for (const Rollup& rollup : recent) {
    if (limit_.covers(rollup.model)) used += measure(limit_.unit, rollup.totals);
  }
  if (used <= 0) return std::nullopt;
  const auto lasts =
      std::max(now_ - start_, Micros{1}) * (static_cast<double>(left) / static_cast<double>(used));
  if (lasts >= window_.end - now_) return std::nullopt;
  return std::chrono::ceil<std::chrono::minutes>(now_ + std::chrono::duration_cast<Micros>(lasts));
}

}  // namespace weir
