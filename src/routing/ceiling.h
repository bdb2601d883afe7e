#pragma once

#include <utility>

#include "routing/limit_report.h"
#include "routing/moment.h"

namespace weir {

// Follows one of a provider's limits, from its reports and from what has been sent since. The
// limit is taken to refill evenly until a refusal shows that it comes back all at once.
class Ceiling {
 public:
  // Where the count stood when a call was sent, which is the moment that its report describes.
  struct Mark {
    Instant at;
    double taken = 0;
    double overtaken = 0;   // The most that its report can lack of earlier calls.
    double unanswered = 0;  // Its own amount, until note_answered().
  };

  [[nodiscard]] bool is_known() const { return limit_ > 0; }
  [[nodiscard]] double per_second() const;
  [[nodiscard]] double room_at(Instant now) const;
  [[nodiscard]] Micros wait_for(std::int64_t amount, Instant now) const;

  Mark take(std::int64_t amount, Instant now);
  // The provider has counted the call by now, or never will.
  void note_answered(Mark& sent) { unanswered_ -= std::exchange(sent.unanswered, 0); }
  void note_report(const LimitReport::Level& report, Mark sent, Instant now);
  // After note_report, for a call of `amount` that got a 429. False if this limit had room.
  bool note_refusal(const LimitReport::Level& report, std::int64_t amount,
                    std::optional<Micros> retry_after, Instant now);

 private:
  void advance(Instant now);

  double limit_ = 0;
  double room_ = 0;
  double refill_ = 0;  // Each second.
  double taken_ = 0;   // In all.
  double unanswered_ = 0;
  Instant as_of_;
  Instant newest_report_;

  Instant full_at_;
  Micros window_{0};  // The longest time to refill that has been reported.
  bool comes_back_at_once_ = false;
};

}  // namespace weir
