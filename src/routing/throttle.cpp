#include "routing/throttle.h"

#include <cmath>
#include <utility>

namespace weir {
namespace {

using namespace std::chrono_literals;

constexpr Micros kUsualPause = 1s;
constexpr Micros kLongestPause = 60s;
constexpr Micros kRemembered = 120s;
constexpr Micros kBurst = 50ms;
constexpr std::int64_t kCallsToMeasure = 10;

}  // namespace

Micros Throttle::wait(Instant now) const {
  return std::max(std::max(paused_until_, next_call_) - now, 0us);
}

// Creeps back up to the rate that was refused, and then past it ever faster.
std::optional<double> Throttle::calls_per_second(Instant now) const {
  if (!refused_at_ || now - *refused_at_ > kRemembered || stretch_ == 0us ||
      accepted_in_stretch_ < kCallsToMeasure)
    return std::nullopt;
  const double rate = static_cast<double>(accepted_in_stretch_) / in_seconds(stretch_);
  return rate * (0.95 + std::pow(in_seconds(now - *refused_at_) / 40, 2));
}

void Throttle::note_sent(Instant now) {
  ++sent_since_;
  if (const auto rate = calls_per_second(now)) {
    next_call_ = std::max(next_call_, now - kBurst) + from_seconds(1 / *rate);
  }
}

void Throttle::note_refusal(Instant sent, std::optional<Micros> retry_after, bool names_limit,
                            Instant now) {
  const Micros pause = retry_after.value_or(names_limit ? 0us : kUsualPause);
  paused_until_ = std::max(paused_until_, now + std::min(pause, kLongestPause));
  // Calls that were on their way when the pause began belong to the stretch before it.
  if (!refused_at_ || sent > *refused_at_) {
    const bool is_measured = !names_limit && refused_at_ && now - *refused_at_ <= kRemembered;
    stretch_ = is_measured ? now - *refused_at_ : 0us;
    accepted_in_stretch_ = std::exchange(sent_since_, 0);
    refused_at_ = now;
  }
  --accepted_in_stretch_;
}

}  // namespace weir
