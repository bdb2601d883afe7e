#pragma once

#include <absl/container/flat_hash_set.h>

#include "core/task.h"
#include "reconcile/charge.h"
#include "reconcile/report.h"

namespace weir {
class Transaction;
}

namespace weir::reconcile {

class Run;

// Puts right the calls that a run finds wrong, as far as it was asked to. Overcharges that it does
// not book are noted in the `overcharges` table.
class Corrections {
 public:
  explicit Corrections(Run& run) : run_{run} {}

  // Reads which calls of the span are noted as overcharged.
  Task<> load(Span span);
  // Reports the finding, with `due` as what it expected. Only a bookable one is put right.
  void propose(const Charge& charge, Due due, Finding finding);
  // The call is right after all, so is no longer noted.
  void acquit(const Charge& charge);
  // Writes what was proposed since the last time.
  Task<> flush();

 private:
  struct Proposal {
    Charge charge;
    Due due;
    Flaw flaw;
    std::string reason;
    bool is_wanted;
  };

  void book(Transaction& transaction, const Proposal& proposal);

  Run& run_;
  absl::flat_hash_set<std::int64_t> noted_;
  std::vector<Proposal> proposals_;
  std::vector<std::int64_t> acquitted_;
};

}  // namespace weir::reconcile
