#include "quota/claims.h"

#include <algorithm>

namespace weir {
namespace {

void add_limit(Claims& claims, const Party& party, std::uint8_t index, const Limit& limit,
               Time admitted) {
  Claim& claim = claims.emplace_back();
  claim.cell = cell_for(limit, party.counted_by(limit), party.terms->calendar, admitted);
  claim.cell.edition = party.edition;
  claim.capacity = claim.cell.kind == Cell::Kind::draining ? limit.burst : limit.limit;
  claim.binding = limit.mode == Mode::hard;
  // A request held until its end would stop the bucket from refilling during a long call.
  claim.spent_at_once = limit.unit == Unit::requests && !claim.cell.from_ledger;
  if (limit.counts_sessions) claim.session = party.session->id;
  claim.party = index;
  claim.limit = &limit;
}

void add_grant(Claims& claims, std::size_t first_of_party, const Party& party, const Grant& grant) {
  const std::size_t end = claims.size();
  Claim counter{.binding = false, .grant = &grant};
  for (std::size_t i = first_of_party; i < end; ++i) {
    const Claim& quota = claims[i];
    if (quota.role != Claim::Role::limit || !grant.extends(*quota.limit)) continue;
    counter.role = Claim::Role::grant_paid;
    counter.party = quota.party;
    counter.limit = quota.limit;
    counter.cell = quota.cell;
    counter.cell.id.owner = grant.id;
    claims.push_back(counter);
  }
  if (claims.size() == end) return;
  counter.role = Claim::Role::grant_total;
  counter.cell = {.id = {grant.id, 0}, .from_ledger = true, .edition = party.edition};
  claims.push_back(counter);
}

}  // namespace

Claims claims_for(const Parties& parties, std::optional<std::string_view> model, Time admitted) {
  Claims claims;
  std::size_t limits = 0;
  for (const Party& party : parties.all) limits += party.terms->limits.size();
  claims.reserve(limits);
  std::uint8_t index = 0;
  for (const Party& party : parties.all) {
    const std::size_t first = claims.size();
    for (const Limit& limit : party.terms->limits) {
      if (!model || limit.covers(*model)) add_limit(claims, party, index, limit, admitted);
    }
    for (const Grant& grant : party.terms->grants) add_grant(claims, first, party, grant);
    ++index;
  }
  return claims;
}

std::int64_t measure(const Claim& claim, const Totals& totals) {
  return claim.role == Claim::Role::limit ? measure(claim.limit->unit, totals) : totals.paid;
}

std::int64_t measure(Unit unit, const Totals& totals) {
  switch (unit) {
    case Unit::requests:
      return totals.requests;
    case Unit::tokens:
      return totals.input - totals.discount + totals.output;
    case Unit::input_tokens:
      return totals.input - totals.discount;
    case Unit::output_tokens:
      return totals.output;
    case Unit::usd:
      return totals.cost;
    case Unit::concurrent:
      break;
  }
  return 0;
}

std::int64_t cached_discount(const Terms& terms, std::int64_t cached) {
  constexpr std::int64_t kPermille = 1000;
  const std::int64_t weight = terms.controls.cached_token_permille.value_or(kPermille);
  return cached * (kPermille - weight) / kPermille;
}

std::int64_t left_of(const Claim& total, Time time) {
  const Grant& grant = *total.grant;
  if (time < grant.starts || time >= grant.expires) return 0;
  return std::max<std::int64_t>(0, grant.amount - total.reading.level);
}

Granted granted_to(const Claim& quota, std::span<const Claim> claims, Time now) {
  Granted granted;
  for (const Claim& claim : claims) {
    if (claim.party != quota.party) continue;
    if (claim.role == Claim::Role::grant_paid && claim.limit == quota.limit) {
      granted.paid += claim.reading.level;
    } else if (claim.role == Claim::Role::grant_total && claim.grant->extends(*quota.limit)) {
      granted.left = std::min(kAmountMax, granted.left + left_of(claim, now));
    }
  }
  return granted;
}

bool has_grants(std::span<const Claim> claims) {
  return std::ranges::any_of(claims, [](const Claim& claim) { return claim.grant != nullptr; });
}

bool all_known(std::span<const Claim> claims) {
  return std::ranges::all_of(claims, [](const Claim& claim) { return claim.reading.known; });
}

}  // namespace weir
