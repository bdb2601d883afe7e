#pragma once

#include <optional>

#include "routing/moment.h"

namespace weir {

// Finds how many calls a self-hosted server runs at once, so that the rest wait in weir's queue,
// where priority counts, instead of in the server's. There is no limit until even the quickest
// first tokens are late and stay so, and none again if fewer calls do not make them earlier.
class AdaptiveLimit {
 public:
  [[nodiscard]] std::optional<std::int64_t> limit() const { return limit_; }

  // `in_flight` is as of `sent`, with this call.
  void note_first_token(Instant sent, std::int64_t in_flight, Instant now);

 private:
  struct Round {
    std::int64_t calls = 0;
    std::int64_t in_flight_sum = 0;
    Micros quickest = Micros::max();
  };

  void judge(Micros quickest, std::int64_t in_flight, Instant now);

  std::optional<std::int64_t> limit_;
  Round round_;
  Instant heeded_from_;  // Calls sent before this say nothing of the present limit.
  bool was_late_ = false;
  Micros unloaded_ = Micros::max();
  std::int64_t unloaded_in_flight_ = 0;
  std::optional<Micros> before_lowering_;
};

}  // namespace weir
