#pragma once

#include "accounts/editor.h"
#include "incidents/affected.h"
#include "incidents/award.h"
#include "incidents/incident.h"
#include "incidents/receipts.h"
#include "quota/bookkeeper.h"

// Writes what compensation gives. For jobs on the store's writer thread that are never undone.
namespace weir::incidents {

// An award as it is written. Any thread can make it, so that the writer only has to store it.
struct Payout {
  Payout(const Incident& incident, const Directory& directory, const Affected& owner,
         const Award& award, Time now);

  // Books the reverse entries, grants and extension, and the receipt. Once only.
  void pay(Editor& editor, Bookkeeper& bookkeeper, const Incident& incident, const Affected& owner);

  Amounts worth;
  std::vector<Entry> reversals;
  std::vector<Record> grants;
  std::int64_t extension_days = 0;
  ReceiptText receipt;
};

// Has `book` charge a refund or a correction, and cancels it for each owner that compensation has
// given the call back to: for them it stays at nothing.
void offset_amendment(Transaction& transaction, Bookkeeper& bookkeeper, Directory& directory,
                      const Entry& amendment, absl::FunctionRef<void()> book, Time now);

}  // namespace weir::incidents
