#pragma once

#include <optional>

#include "routing/moment.h"

namespace weir {

// Answers a provider's 429s: first with the pause that it asks for, and then, if it names no
// limit, by spacing calls at a little under the rate that it took between two pauses.
class Throttle {
 public:
  [[nodiscard]] Micros wait(Instant now) const;
  [[nodiscard]] std::optional<double> calls_per_second(Instant now) const;

  void note_sent(Instant now);
  void note_refusal(Instant sent, std::optional<Micros> retry_after, bool names_limit, Instant now);

 private:
  Instant paused_until_;
  Instant next_call_;
  std::optional<Instant> refused_at_;  // When the last pause began.
  std::int64_t sent_since_ = 0;
  Micros stretch_{0};  // From the pause before it.
  std::int64_t accepted_in_stretch_ = 0;
};

}  // namespace weir
