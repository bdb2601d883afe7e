#include "quota/standing.h"

#include <fmt/core.h>

#include "quota/claims.h"

namespace weir {

std::int64_t Standing::percent_of(std::int64_t amount) const {
  return allowance() > 0 ? std::min(amount, kAmountMax) * 100 / allowance() : 100;
}

Standing::State Standing::state() const {
  if (limit->unit == Unit::concurrent) return used + held >= size ? State::exhausted : State::ok;
  if (used >= allowance()) return State::exhausted;
  const std::vector<int>& warn_at = party->terms->warn_at;
  return !warn_at.empty() && used * 100 >= warn_at.front() * allowance() ? State::warning
                                                                         : State::ok;
}

std::string Standing::subject() const {
  const std::string text =
      fmt::format("the {}'s limit of {}", name_of(party->scope), limit->text());
  return limit->per_session ? fmt::format("{} (this is {})", text, party->session->text()) : text;
}

std::string Standing::reset_text() const {
  return format_time(std::chrono::ceil<std::chrono::seconds>(resets_at));
}

Standing standing_of(const Claim& claim, std::span<const Claim> claims, const Parties& parties,
                     Time now) {
  const Party& party = parties.all[claim.party];
  const Limit& limit = *claim.limit;
  const Granted granted = party.terms->grants.empty() ? Granted{} : granted_to(claim, claims, now);
  Time resets_at = claim.reading.empty_at;
  if (claim.cell.kind == Cell::Kind::draining) {  // What is held may all be charged.
    resets_at = std::min(kNever, resets_at + claim.cell.time_to_drain(claim.reading.held));
  }
  return {.party = &party,
          .limit = &limit,
          .size = claim.cell.kind == Cell::Kind::draining ? limit.burst : limit.limit,
          .granted = granted.paid + granted.left,
          .used = claim.reading.level,
          .held = claim.reading.held + std::min(granted.left, claim.reading.held_earlier),
          .resets_at = resets_at};
}

Standings standings_of(std::span<const Claim> claims, const Parties& parties, Time now) {
  Standings standings;
  for (const Claim& claim : claims) {
    if (claim.role == Claim::Role::limit && claim.reading.known) {
      standings.push_back(standing_of(claim, claims, parties, now));
    }
  }
  return standings;
}

}  // namespace weir
