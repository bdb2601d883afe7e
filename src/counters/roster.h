#pragma once

#include <absl/container/flat_hash_map.h>

#include <set>

#include "limits/claim.h"

namespace weir {

// The sessions that are active under one limit. Not thread-safe; call advance() first.
class Roster {
 public:
  void advance(Time now);
  // Sessions with a call in flight are `held`, and the other active ones are the `level`.
  void read(Claim& claim) const;
  // The earliest time at which `count` sessions can have lapsed.
  [[nodiscard]] Time freed_at(std::int64_t count, Time now) const;

  // Adds to the session's calls in flight, and keeps it active at least until `until`.
  void update(OwnerId session, int calls, Time until);

  [[nodiscard]] bool empty() const { return seats_.empty(); }

  struct Seat {
    int calls = 0;
    Time until;
  };
  [[nodiscard]] const absl::flat_hash_map<OwnerId, Seat>& seats() const { return seats_; }

 private:
  absl::flat_hash_map<OwnerId, Seat> seats_;
  std::set<std::pair<Time, OwnerId>> lapsing_;  // Those with no call in flight.
};

}  // namespace weir
