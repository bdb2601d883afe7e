#pragma once

#include "accounts/accounts.h"
#include "counters/shared_counters.h"

namespace weir {

// What the entries after the sequence `after`, through `through`, still add to owners' and
// deployments' rates. Rollups are too coarse for rates, so it reads entries: the latest 100,000.
std::vector<SharedCounters::PastUse> recount_rates(Database& db, const Accounts& accounts,
                                                   std::int64_t after, std::int64_t through,
                                                   Time now);

}  // namespace weir
