#pragma once

#include <span>
#include <vector>

#include "ledger/entry.h"
#include "limits/claim.h"

namespace weir {

// Raises each quota's capacity by its grants, from the claims' readings. A charge moves a grant's
// allowance from left to paid, so the sum still holds when the hold is made a moment later.
void extend_by_grants(std::span<Claim> claims, Time now);

// What each grant pays of a charge: whichever allowance expires soonest is spent first. The
// readings are from before the charge. A grant that began while the call was held pays too, since
// calls admitted on the strength of it may have taken the room that this one had.
std::vector<GrantPayment> split_among_grants(std::span<const Claim> claims, const Totals& charge,
                                             Time admitted, Time held_until);

}  // namespace weir
