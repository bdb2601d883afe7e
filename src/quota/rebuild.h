#pragma once

#include "accounts/caller.h"
#include "ledger/ledger.h"
#include "limits/claim.h"

namespace weir {

// A quota's or a grant's level as the ledger has it, for a claim made at `time`. A fixed window is
// exact. For other algorithms each 15 minutes' use counts from its last call, which errs strict.
CellState rebuild_level(const Claim& claim, const Party& party, const Ledger& ledger, Database& db,
                        Time time);

// Its two steps: which of the owner's rollups count, and the level that they come to.
Window span_to_read(const Claim& claim, const Party& party, Time time);
CellState level_from(const std::vector<Rollup>& rollups, const Claim& claim, const Party& party,
                     Time time);

}  // namespace weir
