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
constexpr float kTailDeviations = 4.5;  // About one answer in 300,000 lies beyond.
constexpr std::uint8_t kFarFromTailMax = 2;
constexpr std::uint8_t kUsualBetweenTails = 100;

}  // namespace

OutputNorm::Length OutputNorm::add(std::int64_t output) {
  if (seen_ < kFirstCount) {
    first_[seen_++] = static_cast<std::uint16_t>(std::min<std::int64_t>(output, UINT16_MAX));
    if (seen_ == kFirstCount) start();
    return Length::usual;
  }
  const auto length = static_cast<float>(output);
  if (length <= fence()) {
    far_in_a_row_ = 0;
    if (far_lately_ > 0 && ++usual_in_a_row_ == kUsualBetweenTails) far_lately_ = 0;
    learn(length);
    return Length::usual;
  }
  usual_in_a_row_ = 0;
  if (!exceeds_tail()) ++far_lately_;
  const bool is_in_tail = !exceeds_tail() && length <= end_of_tail();
  if (++far_in_a_row_ == kFarInARowMax) *this = {};
  return is_in_tail ? Length::in_tail : Length::verbose;
}

bool OutputNorm::exceeds_tail() const { return far_lately_ > kFarFromTailMax; }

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

float OutputNorm::spread() const { return std::sqrt(variance_) / std::max(mean_, 1.0F); }

// A norm that rests on few answers allows more.
float OutputNorm::doubt() const { return 1 + 6 / static_cast<float>(learned_); }

// Lengths that vary more have a longer tail too, so they are allowed more deviations.
float OutputNorm::fence() const {
  const float mean = std::max(mean_, 1.0F);
  const float times = std::clamp(1 + spread() * (2 + 9 * spread()), kTimesMeanMin, kTimesMeanMax);
  return std::max(mean * times * doubt(), mean + kExcessTokensMin);
}

// That of the log-normal distribution with this mean and variance.
float OutputNorm::end_of_tail() const {
  const float deviation = std::sqrt(std::log1p(spread() * spread()));
  return mean_ * std::exp(deviation * (kTailDeviations - deviation / 2)) * doubt();
}

}  // namespace weir
