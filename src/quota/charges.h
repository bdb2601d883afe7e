#pragma once

#include <span>

#include "accounts/accounts.h"
#include "ledger/entry.h"
#include "limits/claim.h"

// From an entry to what it charges each claim.
namespace weir {

void set_discounts(std::span<Claim> claims, const Parties& parties, const Entry& entry);
// `request_is_spent`: the call's admission has counted it against rates already.
void set_charges(std::span<Claim> claims, const Entry& entry, bool request_is_spent);
// A soft or shadow rate that left the call out of its hold leaves it out of its level too.
void skip_rates_left_out(std::span<Claim> claims, std::span<const Claim> as_admitted);

// What a stored entry charges to its owners' rates as they are now. The claims point nowhere.
Claims rate_charges(const Entry& entry, const Accounts& accounts, bool request_is_spent, Time now);

}  // namespace weir
