#include "quota/verdict.h"

#include <fmt/core.h>

#include <algorithm>

#include "quota/standing.h"

namespace weir {
namespace {

// For when only running calls are in the way: nobody knows when those end.
constexpr Micros kShortWait = std::chrono::seconds{1};

bool is_paced(const Claim& claim) {
  return claim.binding && claim.cell.kind == Cell::Kind::draining &&
         claim.limit->algorithm == Algorithm::leaky_bucket;
}

bool is_spent(const Claim& claim, const Demand& demand) {
  return claim.cell.from_ledger && least_amount(claim, demand) > claim.room();
}

bool only_holds_block(const Claim& claim) {
  if (claim.limit->counts_sessions) return false;  // A session outlasts its calls.
  return claim.amount <= claim.room() && claim.reading.level <= claim.queue_max;
}

Micros wait_for(const Claim& claim, Time now) {
  const Micros until_it_fits = std::max(claim.fits_at - now, Micros{1});
  return only_holds_block(claim) ? std::min(kShortWait, until_it_fits) : until_it_fits;
}

std::string balance_text(const Standing& standing) {
  const Limit& limit = *standing.limit;
  std::string text = fmt::format("{} used, {} held by running calls, {} remaining.",
                                 limit.amount_text(standing.used), limit.amount_text(standing.held),
                                 limit.amount_text(standing.remaining()));
  if (standing.resets_at == kNever) return text;
  return text + " It resets at " + standing.reset_text() + ".";
}

class Judge {
 public:
  Judge(std::span<const Claim> claims, const Parties& parties, const Demand& demand, Time now)
      : claims_{claims}, parties_{parties}, demand_{demand}, now_{now} {}

  [[nodiscard]] Verdict decide() const {
    if (const Claim* claim = latest([&](const Claim& each) { return is_spent(each, demand_); })) {
      return {claim, quota_spent(*claim)};
    }
    if (const Claim* claim = latest([&](const Claim& each) { return never_fits(each); })) {
      return {claim, too_large(*claim)};
    }
    const auto refuses = [&](const Claim& each) { return each.excess() > 0 && !has_line(each); };
    if (const Claim* claim = latest(refuses)) return {claim, rate_limited(*claim)};
    const Claim* claim = latest([](const Claim& each) { return each.excess() > 0; });
    return {claim, rate_limited(*claim), true};
  }

 private:
  // Of the binding claims that pass the test, the one that takes longest to fit.
  template <typename Test>
  [[nodiscard]] const Claim* latest(Test test) const {
    const Claim* found = nullptr;
    for (const Claim& claim : claims_) {
      if (claim.binding && test(claim) &&
          (found == nullptr || wait_for(claim, now_) > wait_for(*found, now_))) {
        found = &claim;
      }
    }
    return found;
  }

  [[nodiscard]] bool never_fits(const Claim& claim) const {
    return !claim.cell.from_ledger && least_amount(claim, demand_) > claim.capacity;
  }

  [[nodiscard]] bool has_line(const Claim& claim) const {
    return claim.cell.from_ledger && only_holds_block(claim);
  }

  // When the limit would let the call through, if need be with a lowered cap.
  [[nodiscard]] Time admits_least_at(const Claim& claim) const {
    if (claim.excess() <= 0) return now_;
    if (!claim.cell.from_ledger) return now_ + wait_for(claim, now_);
    if (claim.cell.kind != Cell::Kind::draining) {
      return is_spent(claim, demand_) ? claim.fits_at : now_;
    }
    return now_ + claim.cell.time_to_drain(std::max(least_amount(claim, demand_) - claim.room(),
                                                    claim.reading.level - claim.queue_max));
  }

  [[nodiscard]] Error quota_spent(const Claim& claim) const {
    const Standing standing = standing_of(claim, claims_, parties_, now_);
    const std::int64_t needed = least_amount(claim, demand_);
    Time retry_at = now_;
    for (const Claim& each : claims_) {
      if (each.binding) retry_at = std::max(retry_at, admits_least_at(each));
    }
    return {
        Cause::quota_spent,
        fmt::format("Quota spent: this call needs at least {} of {}, with {}",
                    claim.limit->amount_text(needed), standing.subject(), balance_text(standing)),
        "", retry_at < kNever ? retry_at - now_ : Micros{0}};
  }

  [[nodiscard]] Error too_large(const Claim& claim) const {
    const Standing standing = standing_of(claim, claims_, parties_, now_);
    return {Cause::never_fits,
            fmt::format("Request too large: this call needs at least {}, and {} admits at most {} "
                        "at once. Waiting will not help.",
                        claim.limit->amount_text(least_amount(claim, demand_)), standing.subject(),
                        claim.limit->amount_text(claim.capacity))};
  }

  [[nodiscard]] Error rate_limited(const Claim& claim) const {
    const Standing standing = standing_of(claim, claims_, parties_, now_);
    const Micros wait = wait_for(claim, now_);
    if (claim.limit->counts_sessions) {
      return {Cause::rate_limited,
              fmt::format("Too many sessions: {} would go past {}. Please try again in {}.",
                          standing.party->session->text(), standing.subject(), format_wait(wait)),
              "", wait};
    }
    if (claim.in_flight() + claim.amount <= claim.room()) {
      return {Cause::rate_limited,
              fmt::format("Rate limit reached: {} paces calls evenly, and this one would wait "
                          "longer than server.pacing_wait for its turn. Please try again in {}.",
                          standing.subject(), format_wait(wait)),
              "", wait};
    }
    return {Cause::rate_limited,
            fmt::format("Rate limit reached: this call needs {} of {}, with {} Please try again "
                        "in {}.",
                        claim.limit->amount_text(claim.amount), standing.subject(),
                        balance_text(standing), format_wait(wait)),
            "", wait};
  }

  std::span<const Claim> claims_;
  const Parties& parties_;
  const Demand& demand_;
  Time now_;
};

}  // namespace

bool resize_to_afford(std::span<Claim> claims, const Demand& demand,
                      std::optional<std::int64_t>& lowered_cap) {
  const auto is_hopeless = [&](const Claim& claim) {
    return !claim.has_headroom() || (claim.binding && is_spent(claim, demand));
  };
  if (std::ranges::any_of(claims, is_hopeless)) return false;
  lowered_cap = affordable_cap(claims, demand);
  return size_claims(claims, demand, lowered_cap);
}

Verdict judge(std::span<const Claim> claims, const Parties& parties, const Demand& demand,
              Time now) {
  return Judge{claims, parties, demand, now}.decide();
}

bool would_refuse(const Claim& claim, const Demand& demand) {
  if (claim.binding || claim.role != Claim::Role::limit) return false;
  return claim.cell.from_ledger ? is_spent(claim, demand) : !claim.taken;
}

Micros pacing_delay(std::span<const Claim> claims, Time now) {
  Micros delay{0};
  for (const Claim& claim : claims) {
    if (!is_paced(claim)) continue;
    const Time turn = claim.reading.empty_at + claim.cell.time_to_drain(claim.reading.held) -
                      claim.cell.time_to_drain(claim.amount);
    delay = std::max(delay, turn - now);
  }
  return delay;
}

void bound_pacing(std::span<Claim> claims, Micros longest_wait) {
  for (Claim& claim : claims) {
    if (is_paced(claim)) claim.queue_max = claim.cell.drained_in(longest_wait);
  }
}

std::int64_t least_output_held(std::span<const Claim> claims, const Demand& demand) {
  std::int64_t least = kAmountMax;
  for (const Claim& claim : claims) {
    if (claim.cell.from_ledger || !counts_output(claim)) continue;
    least = std::min(least, output_floor(claim, demand));
  }
  return least;
}

}  // namespace weir
