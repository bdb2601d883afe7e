#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "accounts/caller.h"
#include "ledger/totals.h"
#include "limits/claim.h"

// From owners' limits to claims on cells.
namespace weir {

// A claim for each limit that covers the model (each limit, if none is given), and after a quota
// one for what each of its grants has paid. They point into `parties`. Amounts are left at 0.
Claims claims_for(const Parties& parties, std::optional<std::string_view> model, Time admitted);

// How much of these totals counts in the claim's cell.
std::int64_t measure(const Claim& claim, const Totals& totals);
std::int64_t measure(Unit unit, const Totals& totals);

// How many of these cached tokens the owner's token limits leave out.
std::int64_t cached_discount(const Terms& terms, std::int64_t cached);

// What a quota's grants add to it, from the claims' readings.
struct Granted {
  std::int64_t paid = 0;  // In this window.
  std::int64_t left = 0;
};
Granted granted_to(const Claim& quota, std::span<const Claim> claims, Time now);

// What a grant has left to pay at this time. `total` is its grant_total claim.
std::int64_t left_of(const Claim& total, Time time);

bool has_grants(std::span<const Claim> claims);
bool all_known(std::span<const Claim> claims);

}  // namespace weir
