#include "routing/count_ratio.h"

#include <algorithm>
#include <cmath>

namespace weir {
namespace {

constexpr std::uint64_t kFirstSamples = 16;
constexpr std::uint64_t kSampleEvery = 256;
constexpr double kDecay = 0.9;
// Beyond these, something other than the vocabulary made the difference.
constexpr double kRatioMin = 0.5;
constexpr double kRatioMax = 4;
// In a shorter prompt the chat template's own tokens swamp the ratio.
constexpr std::int64_t kSampleTokensMin = 100;

}  // namespace

std::int64_t CountRatio::correct(std::int64_t counted) const {
  return std::llround(static_cast<double>(counted) * ratio_.load(std::memory_order_relaxed));
}

bool CountRatio::wants_sample(std::int64_t reported) {
  if (reported < kSampleTokensMin) return false;
  const std::uint64_t offer = offers_.fetch_add(1, std::memory_order_relaxed);
  return offer < kFirstSamples || offer % kSampleEvery == 0;
}

void CountRatio::learn(std::int64_t counted, std::int64_t reported) {
  if (counted < kSampleTokensMin / 2) return;
  const auto own = static_cast<double>(counted);
  const std::scoped_lock lock{mutex_};
  counted_ = counted_ * kDecay + own;
  reported_ = reported_ * kDecay +
              std::clamp(static_cast<double>(reported), own * kRatioMin, own * kRatioMax);
  ratio_ = reported_ / counted_;
}

}  // namespace weir
