#pragma once

#include "config/config.h"
#include "ledger/ledger.h"
#include "routing/router.h"

namespace weir {

class SharedCounters;

// Gives the router a config's settings, and what the ledger has against each deployment's budget.
// For start-up or the writer's thread.
void steer(Router& router, const Config& config, const Ledger& ledger, Database& db,
           SharedCounters* shared, Time now);

// Keeps the router's view of the shared deployment limits fresh. It never ends.
Task<> follow_other_nodes(Router& router, SharedCounters& shared, const Clock& clock);

}  // namespace weir
