#pragma once

#include "config/config.h"
#include "ledger/ledger.h"
#include "routing/router.h"

namespace weir {

// Gives the router a config's settings, and what the ledger has against each deployment's budget.
// For start-up or the writer's thread.
void steer(Router& router, const Config& config, const Ledger& ledger, Database& db, Time now);

}  // namespace weir
