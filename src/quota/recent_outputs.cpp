#include "quota/recent_outputs.h"

#include <algorithm>
#include <limits>

namespace weir {

std::int64_t RecentOutputs::usual(OwnerId key) const {
  const std::scoped_lock lock{mutex_};
  const auto found = histories_.find(key);
  return found == histories_.end() ? 0 : found->second.usual;
}

void RecentOutputs::note(OwnerId key, std::int64_t output, std::int64_t held_anyway) {
  const bool is_short = output <= held_anyway;
  const std::scoped_lock lock{mutex_};
  if (!histories_.contains(key)) {
    if (is_short) return;
    // Keys still in use are learnt again from their next long reply.
    if (histories_.size() >= kKeysMax) histories_.clear();
  }
  History& history = histories_[key];
  history.short_streak = is_short ? history.short_streak + 1 : 0;
  if (history.short_streak == kSamples) {
    histories_.erase(key);
    return;
  }
  history.outputs[history.count++ % kSamples] = static_cast<std::int32_t>(
      std::min<std::int64_t>(output, std::numeric_limits<std::int32_t>::max()));
  auto sorted = history.outputs;
  const std::size_t samples = std::min<std::size_t>(history.count, kSamples);
  auto* percentile = sorted.begin() + (samples * 95 + 99) / 100 - 1;
  std::nth_element(sorted.begin(), percentile, sorted.begin() + samples);
  history.usual = *percentile;
}

}  // namespace weir
