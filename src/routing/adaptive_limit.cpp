#include "routing/adaptive_limit.h"

#include <utility>

namespace weir {
namespace {

// The quickest of a round hardly depends on the sizes of its prompts, yet cannot skip a queue.
constexpr std::int64_t kCallsPerRound = 16;
constexpr Micros kNoise = std::chrono::milliseconds{50};
constexpr std::int64_t kLimitMin = 4;
// A queue outlasts this. A pause of the server, or of weir, does not.
constexpr Micros kSecondLookAfter = std::chrono::milliseconds{500};

}  // namespace

void AdaptiveLimit::note_first_token(Instant sent, std::int64_t in_flight, Instant now) {
  if (sent < heeded_from_) return;
  round_.in_flight_sum += in_flight;
  round_.quickest = std::min(round_.quickest, now - sent);
  if (++round_.calls < std::max(kCallsPerRound, limit_.value_or(0) / 2)) return;
  const Round round = std::exchange(round_, {});
  judge(round.quickest, round.in_flight_sum / round.calls, now);
}

void AdaptiveLimit::judge(Micros quickest, std::int64_t in_flight, Instant now) {
  const std::optional<Micros> before = std::exchange(before_lowering_, std::nullopt);
  if (quickest < unloaded_) {
    unloaded_ = quickest;
    unloaded_in_flight_ = in_flight;
  }
  const bool is_late = quickest > 2 * unloaded_ + kNoise;
  const bool was_late = std::exchange(was_late_, is_late);
  if (!is_late) {
    if (limit_) *limit_ += 1 + *limit_ / 16;
    if (limit_ > 2 * in_flight) limit_.reset();
  } else if (in_flight <= std::max(kLimitMin, unloaded_in_flight_) ||
             (before && quickest > *before * 19 / 20)) {
    // The server is slower, but not because of these calls.
    unloaded_ = quickest;
    unloaded_in_flight_ = in_flight;
    limit_.reset();
  } else if (!limit_ && !was_late) {
    heeded_from_ = now + kSecondLookAfter;
  } else {
    limit_ = std::max(kLimitMin, in_flight * 4 / 5);
    before_lowering_ = quickest;
    heeded_from_ = now;
  }
}

}  // namespace weir
