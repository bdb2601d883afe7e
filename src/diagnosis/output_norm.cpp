#include "diagnosis/output_norm.h"

#include <algorithm>
#include <cmath>

namespace weir {
namespace {

constexpr std::uint16_t kOutputsRemembered = 256;
constexpr std::uint16_t kFarInARowMax = 1000;  // After this many it is the new norm.
constexpr float kTimesMeanMin = 3;
constexpr float kTimesMeanMax = 24;
constexpr float kExcessTokensMin = 128;
constexpr int kTimesFirstMedianMax = 6;

}  // namespace

bool OutputNorm::add(std::int64_t output) {
  if (seen_ < kFirstCount) {
    first_[seen_++] = static_cast<std::uint16_t>(std::min<std::int64_t>(output, UINT16_MAX));
    if (seen_ == kFirstCount) start();
    return false;
  }
  const bool is_far = static_cast<float>(output) > fence();
  if (!is_far) {
    far_in_a_row_ = 0;
    learn(static_cast<float>(output));
  } else if (++far_in_a_row_ == kFarInARowMax) {
    *this = {};
  }
  return is_far;
}

std::int64_t OutputNorm::usual() const { return std::lround(mean_); }

// By their median, so that a verbose answer among the first does not set the norm.
void OutputNorm::start() {
  std::ranges::sort(first_);
  for (const std::uint16_t output : first_) {
    if (output <= kTimesFirstMedianMax * first_[kFirstCount / 2]) learn(output);
  }
}

void OutputNorm::learn(float output) {
  if (learned_ < kOutputsRemembered) ++learned_;
  const float weight = 1.0F / static_cast<float>(learned_);
  const float distance = output - mean_;
  mean_ += weight * distance;
  variance_ = (1 - weight) * (variance_ + weight * distance * distance);
}

// Lengths that vary more have a longer tail too, so they are allowed more deviations. So is a norm
// that rests on few answers.
float OutputNorm::fence() const {
  const float mean = std::max(mean_, 1.0F);
  const float spread = std::sqrt(variance_) / mean;
  const float times = std::clamp(1 + spread * (2 + 9 * spread), kTimesMeanMin, kTimesMeanMax);
  const float doubt = 1 + 6 / static_cast<float>(learned_);
  return std::max(mean * times * doubt, mean + kExcessTokensMin);
}

}  // namespace weir
