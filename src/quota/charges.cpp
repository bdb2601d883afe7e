#include "quota/charges.h"

#include <algorithm>

#include "quota/claims.h"
#include "quota/demand.h"

namespace weir {
namespace {

// The refund of a charge that was made before sessions had a quota.
bool misses_tally(const Claim& claim, const Entry& entry) {
  return claim.limit->per_session && claim.cell.from_ledger &&
         std::ranges::find(entry.tallies, claim.cell.id.owner, &SessionTally::id) ==
             entry.tallies.end();
}

// Only calls and their refunds move rates, and one owner's entry leaves the gateway's quotas alone.
bool reaches(const Entry& entry, const Claim& claim) {
  if (is_one_owners(entry.outcome) && claim.cell.id.owner == kGateway) return false;
  return claim.cell.from_ledger || entry.outcome <= Outcome::refund;
}

}  // namespace

void set_discounts(std::span<Claim> claims, const Parties& parties, const Entry& entry) {
  for (Claim& claim : claims) {
    if (counts_input(claim) && claim.limit->unit != Unit::usd) {
      claim.discount = entry.discount_for(parties.all[claim.party].id);
    }
  }
}

void set_charges(std::span<Claim> claims, const Entry& entry, bool request_is_spent) {
  const Totals totals = entry.totals();
  for (Claim& claim : claims) {
    if (claim.grant != nullptr) {
      const auto paid = std::ranges::find(entry.grants, claim.grant->id, &GrantPayment::grant);
      claim.charge = paid == entry.grants.end() ? 0 : paid->amount;
    } else if (!reaches(entry, claim)) {
      claim.charge = 0;
    } else if (claim.spent_at_once) {
      claim.charge = request_is_spent || entry.outcome == Outcome::refund ? 0 : 1;
    } else if (claim.limit->counts_sessions) {
      claim.charge = entry.outcome == Outcome::refund ? 0 : 1;
    } else {
      claim.charge = misses_tally(claim, entry) ? 0 : measure(claim, totals) - claim.discount;
    }
  }
}

void skip_rates_left_out(std::span<Claim> claims, std::span<const Claim> as_admitted) {
  for (const Claim& admitted : as_admitted) {
    if (admitted.taken) continue;
    for (Claim& claim : claims) {
      if (claim.cell.id == admitted.cell.id) claim.charge = 0;
    }
  }
}

Claims rate_charges(const Entry& entry, const Accounts& accounts, bool request_is_spent, Time now) {
  Parties parties = accounts.parties_of(entry.owners, now);
  parties.join_session(entry.session);
  Claims rates = claims_for(parties, entry.model, entry.id.time);
  rates.erase(std::remove_if(rates.begin(), rates.end(),
                             [](const Claim& claim) { return claim.cell.from_ledger; }),
              rates.end());
  set_discounts(rates, parties, entry);
  set_charges(rates, entry, request_is_spent);
  for (Claim& rate : rates) rate.limit = nullptr;
  return rates;
}

}  // namespace weir
