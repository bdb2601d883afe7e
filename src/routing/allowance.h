#pragma once

#include <absl/container/inlined_vector.h>

#include <span>
#include <vector>

#include "limits/call_size.h"
#include "limits/claim.h"

namespace weir {

// When a deployment can take a call.
struct Room {
  enum class Kind : std::uint8_t {
    free,
    after_wait,
    after_a_call,  // Once one in flight has ended.
    spent,         // Not worth waiting for: `wait` is until the budget is renewed, or 0.
  };
  Kind kind = Kind::free;
  Micros wait{0};

  static Room after(Micros wait) {
    return {wait > Micros{0} ? Kind::after_wait : Kind::free, wait};
  }
  auto operator<=>(const Room&) const = default;  // NOLINT(modernize-use-nullptr)
};

// What one call asks of a deployment's shared counters.
struct SharedUse {
  std::vector<Claim> claims;
  std::vector<Unit> units;
};

// The limits that the config puts on one deployment, for all its callers. In a cluster it is this
// node's view of shared counters, which have the last word. Not thread-safe.
class Allowance {
 public:
  // What one call holds.
  using Holds = absl::InlinedVector<std::pair<Cell, std::int64_t>, 4>;

  // Use so far carries over. `spent` is what the ledger has for a budget that is new here.
  void configure(std::span<const Limit> limits, const Calendar& calendar, Nanodollars spent,
                 Time now);
  // Names the shared counters' owner. It must come before the first configure().
  void share_as(OwnerId owner) { owner_ = owner; }
  [[nodiscard]] std::span<const Limit> limits() const { return limits_; }

  // What is left of one of limits(), before holds.
  std::int64_t left_of(std::size_t index, Time now);
  Room room_for(const CallSize& size, Time now);
  void take(const CallSize& size, Holds& holds, Time now);
  void settle(Holds& holds, const CallSize& used, Time now);

  // Adds nothing on a single node.
  void add_shared_use(const CallSize& size, SharedUse& use, Time now);
  // Takes in a reading of one of its shared counters.
  void follow(const Claim& claim, Time now);

 private:
  struct Counter {
    Unit unit = Unit::requests;
    Cell cell;
    CellState state;
    // At the last reading, and since by this node. A call's end is left for the next reading to
    // show, so that every node has the same chance of its room.
    std::int64_t held_by_all = 0;
  };

  [[nodiscard]] Cell cell_of(const Limit& limit, Time now) const;
  Counter& advance(std::size_t index, Time now);

  std::vector<Limit> limits_;
  std::vector<Counter> counters_;  // Those of limits_, then those of limits since removed.
  Calendar calendar_;
  OwnerId owner_ = kNobody;
};

}  // namespace weir
