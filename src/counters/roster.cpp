#include "counters/roster.h"

namespace weir {

void Roster::advance(Time now) {
  while (!lapsing_.empty() && lapsing_.begin()->first <= now) {
    seats_.erase(lapsing_.begin()->second);
    lapsing_.erase(lapsing_.begin());
  }
}

void Roster::read(Claim& claim) const {
  claim.is_active = seats_.contains(claim.session);
  claim.reading = {.level = std::ssize(lapsing_),
                   .held = std::ssize(seats_) - std::ssize(lapsing_),
                   .empty_at = lapsing_.empty() ? kNever : lapsing_.rbegin()->first};
}

Time Roster::freed_at(std::int64_t count, Time now) const {
  if (count > std::ssize(lapsing_)) return now + kSessionLingers;
  return std::next(lapsing_.begin(), count - 1)->first;
}

void Roster::update(OwnerId session, int calls, Time until) {
  Seat& seat = seats_[session];
  lapsing_.erase({seat.until, session});
  seat.calls += calls;
  seat.until = std::max(seat.until, until);
  if (seat.calls == 0) lapsing_.emplace(seat.until, session);
}

}  // namespace weir
