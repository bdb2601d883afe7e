#pragma once

#include <functional>

#include "config/config.h"
#include "simulation/workload.h"

// The steps of Quota::admit and Quota::settle, on a simulated clock and without the ledger.
namespace weir::simulation {

// What the calls' records do not say.
struct Assumptions {
  // The max_tokens of a call whose own is not known, or its output if that is more.
  std::optional<std::int64_t> cap;
  Micros hold_wait{0};
  Micros pacing_wait{0};
  Time priced_at;  // For a call whose cost is not known.
  std::function<const ModelFacts&(const std::string& model)> facts_of;
};

// A limit that refused a call or, if it is soft or a shadow, would have.
struct Obstacle {
  const Limit* limit = nullptr;  // Null if the model itself is refused.
  Cause cause = Cause::rate_limited;
};

// What became of one call.
struct Fate {
  Totals offered;
  Totals served;
  bool refused = false;
  bool delayed = false;  // Behind other calls' holds, or by a leaky bucket.
  std::vector<Obstacle> obstacles;
  std::vector<std::pair<const Limit*, std::int64_t>> debts;  // Hard limits that it overdrew.
};

using FateObserver = std::function<void(const PastCall&, const Fate&)>;

// Tells of each of the subject's calls once. A refused call does not come back.
void replay(Subject& subject, const Assumptions& assumptions, const FateObserver& observe);

}  // namespace weir::simulation
