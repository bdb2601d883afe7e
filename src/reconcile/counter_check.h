#pragma once

#include <absl/container/flat_hash_set.h>

#include "limits/cell.h"
#include "reconcile/run.h"

namespace weir::reconcile {

// Checks the live counters of the callers that a run comes across against the ledger, and if asked
// resets them. Only fixed windows and grants can be rebuilt exactly, so only they are checked.
class CounterCheck {
 public:
  explicit CounterCheck(Run& run) : run_{run} {}

  void watch(const Entry& call);
  Task<> check();

 private:
  // A key, user, team and customer, and a session if it has a quota.
  using Payer = std::tuple<OwnerId, OwnerId, OwnerId, OwnerId, std::string>;

  void check(Transaction& transaction, const Payer& payer);

  Run& run_;
  absl::flat_hash_set<Payer> payers_;
  absl::flat_hash_set<CellId> checked_;
};

}  // namespace weir::reconcile
