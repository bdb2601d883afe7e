#include "diagnosis/trend.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace weir {
namespace {

constexpr float kBlockCallsMin = 10;
constexpr float kBlockCallsMax = 2000;
// A busy plan's blocks are longer, so that one caller's burst is not taken for everyone's.
constexpr float kCallsSeenPerBlockCall = 32;
constexpr Micros kBlockTimeMax = std::chrono::minutes{5};
constexpr float kBlocksToKnow = 3;
constexpr float kBlocksRemembered = 32;
constexpr float kLogShiftMin = 0.405F;  // Half as much again, or a third less.
constexpr float kDeviationsMin = 4;

}  // namespace

void Trend::Moments::add(float value, float count_max) {
  count = std::min(count + 1, count_max);
  const float distance = value - mean;
  mean += distance / count;
  variance = (1 - 1 / count) * (variance + distance * distance / count);
}

std::optional<Trend::Shift> Trend::add(std::int64_t tokens, Time time) {
  if (block_.logs.count == 0) block_.started = time;
  block_.logs.add(std::log(static_cast<float>(tokens)), kBlockCallsMax);
  block_.tokens += (static_cast<float>(tokens) - block_.tokens) / block_.logs.count;
  if (!is_complete(time)) return std::nullopt;

  const Block block = std::exchange(block_, {});
  const float deviation = deviation_of(block);
  const float before = std::exchange(last_deviation_, deviation);
  if (deviation == 0) learn(block);
  // It takes two blocks in a row, on the same side.
  if (deviation * before <= 0) return std::nullopt;
  const Shift shift{std::lround(tokens_), std::lround(block.tokens)};
  block_logs_ = {};
  last_deviation_ = 0;
  learn(block);
  return shift;
}

bool Trend::is_complete(Time time) const {
  const float calls = block_.logs.count;
  return calls >= kBlockCallsMin &&
         (time - block_.started >= kBlockTimeMax ||
          calls >= std::min(calls_ / kCallsSeenPerBlockCall, kBlockCallsMax));
}

// 0 if it is within what earlier blocks did, or chance could.
float Trend::deviation_of(const Block& block) const {
  if (block_logs_.count < kBlocksToKnow) return 0;
  const float variance = std::max(block_logs_.variance, call_variance_ / block.logs.count);
  const float deviation = block.logs.mean - block_logs_.mean;
  const float least = std::max(kLogShiftMin, kDeviationsMin * std::sqrt(variance));
  return std::abs(deviation) > least ? deviation : 0;
}

void Trend::learn(const Block& block) {
  block_logs_.add(block.logs.mean, kBlocksRemembered);
  tokens_ += (block.tokens - tokens_) / block_logs_.count;
  call_variance_ += (block.logs.variance - call_variance_) / block_logs_.count;
  calls_ += block.logs.count;
}

}  // namespace weir
