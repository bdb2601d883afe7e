#pragma once

#include "accounts/accounts.h"
#include "reconcile/charge.h"

namespace weir::reconcile {

// The entry that takes a call from what it stands at to what is due, in the call's own windows. It
// gives back to grants what they need not have paid, and adjusts discounts and session tallies.
Entry correcting_entry(const Entry& call, const Due& due, const Parties& parties,
                       const Accounts& accounts);

}  // namespace weir::reconcile
