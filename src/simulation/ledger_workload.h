#pragma once

#include "accounts/accounts.h"
#include "ledger/ledger.h"
#include "simulation/proposal.h"
#include "simulation/workload.h"

namespace weir::simulation {

// Which of the ledger's calls to replay, and whose plan the proposed one would be.
struct LedgerChoice {
  Time from;
  Time to;                     // Not included.
  OwnerId owner = kGateway;    // Only its calls.
  std::string on_plan;         // Only owners that have this plan now.
  std::optional<Scope> scope;  // Empty: a call's narrowest owner that has a plan, else its key.
};

// Reads in short steps, so that other readers get their turn.
Task<Result<>> read_workload(Workload& workload, Ledger& ledger, const Accounts& accounts,
                             Proposal& proposal, const LedgerChoice& choice, Time now);

}  // namespace weir::simulation
