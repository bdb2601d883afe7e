#include "reconcile/correcting_entry.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "quota/claims.h"

namespace weir::reconcile {
namespace {

std::int64_t cached_part(const TokenUsage& usage) { return std::min(usage.cached, usage.input); }

// At the weight that the call had, or else at the one in force.
std::int64_t discount_due(const Entry& call, const Due& due, const Party& party) {
  const std::int64_t cached = cached_part(call.usage);
  if (cached == 0) return cached_discount(*party.terms, cached_part(due.usage));
  return static_cast<std::int64_t>(__int128{call.discount_for(party.id)} * cached_part(due.usage) /
                                   cached);
}

// The grants of one owner and unit, which shared one debt.
struct Purse {
  std::int64_t paid = 0;
  std::int64_t returned = 0;
};

struct Payer {
  OwnerId owner = kNobody;
  Unit unit = Unit::tokens;
  bool outlives_window = false;  // If so it paid last, after the owner's own allowance.
};

Payer payer_of(OwnerId grant, std::span<const Claim> claims, const Parties& parties,
               const Accounts& accounts) {
  // One that has left its owner's terms expired long ago, and is taken to have paid alone.
  Payer payer{.owner = grant, .unit = accounts.unit_of(grant)};
  for (const Claim& claim : claims) {
    if (claim.role != Claim::Role::grant_paid || claim.grant->id != grant) continue;
    payer.owner = parties.all[claim.party].id;
    payer.outlives_window |= claim.cell.until <= claim.grant->expires;
  }
  return payer;
}

std::vector<GrantPayment> returns_to_grants(const Entry& call, const Entry& correction,
                                            const Parties& parties, const Accounts& accounts) {
  if (call.grants.empty()) return {};
  const Claims claims = claims_for(parties, call.model, call.id.time);
  std::map<std::pair<OwnerId, Unit>, Purse> purses;
  for (const auto& [grant, amount] : call.grants) {
    const Payer payer = payer_of(grant, claims, parties, accounts);
    purses[{payer.owner, payer.unit}].paid += amount;
  }
  std::vector<GrantPayment> returns;
  for (const auto& [grant, amount] : std::views::reverse(call.grants)) {
    const Payer payer = payer_of(grant, claims, parties, accounts);
    const auto measured = [&](const Entry& entry) {
      Totals totals = entry.totals();
      totals.discount = entry.discount_for(payer.owner);
      return measure(payer.unit, totals);
    };
    Purse& purse = purses[{payer.owner, payer.unit}];
    const std::int64_t too_much = payer.outlives_window
                                      ? -measured(correction)
                                      : purse.paid - measured(call) - measured(correction);
    const std::int64_t back = std::min(amount, too_much - purse.returned);
    if (back <= 0) continue;
    purse.returned += back;
    returns.push_back({grant, -back});
  }
  return returns;
}

}  // namespace

Entry correcting_entry(const Entry& call, const Due& due, const Parties& parties,
                       const Accounts& accounts) {
  Entry correction = call.refund();
  correction.outcome = Outcome::correction;
  correction.duration = {};
  correction.estimated = false;
  correction.operator_cost = 0;
  correction.requests += due.requests;
  correction.usage += due.usage;
  correction.cost += due.cost;
  correction.price = due.price;
  // An owner that has been deleted since is no party, and keeps what it had.
  correction.discounts.clear();
  for (const Party& party : parties.all) {
    const std::int64_t more = discount_due(call, due, party) - call.discount_for(party.id);
    if (more != 0) correction.discounts.push_back({party.id, more});
  }
  correction.grants = returns_to_grants(call, correction, parties, accounts);
  return correction;
}

}  // namespace weir::reconcile
