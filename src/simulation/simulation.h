#pragma once

#include "core/json.h"
#include "routing/catalogue.h"
#include "simulation/proposal.h"
#include "simulation/workload.h"

namespace weir::simulation {

inline constexpr std::int64_t kSimulatedOwnersShown = 100;
inline constexpr std::int64_t kSimulatedOwnersShownMax = 100'000;

struct SimulationOptions {
  std::optional<std::int64_t> max_tokens;  // Of calls whose own is not known.
  std::int64_t top = kSimulatedOwnersShown;
  Time now;
};

// Replays the workload, and gives the report that docs/simulation.md describes.
Result<json::object> simulate(Workload& workload, const Plan& plan, const Catalogue& catalogue,
                              const SimulationOptions& options);

}  // namespace weir::simulation
