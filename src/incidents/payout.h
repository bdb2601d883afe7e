#pragma once

#include "accounts/editor.h"
#include "incidents/affected.h"
#include "incidents/award.h"
#include "incidents/incident.h"
#include "quota/bookkeeper.h"

// Writes what compensation gives. For jobs on the store's writer thread that are never undone.
namespace weir::incidents {

// Books the award's reverse entries, grants and extension, and its receipt.
void pay(Editor& editor, Bookkeeper& bookkeeper, const Incident& incident, const Affected& owner,
         const Award& award);

// Has `book` charge a refund or a correction, and cancels it for each owner that compensation has
// given the call back to: for them it stays at nothing.
void offset_amendment(Transaction& transaction, Bookkeeper& bookkeeper, Directory& directory,
                      const Entry& amendment, absl::FunctionRef<void()> book, Time now);

}  // namespace weir::incidents
