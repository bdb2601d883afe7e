#include "routing/outlet.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cmath>
#include <limits>

namespace weir {

// Weighted rendezvous hashing: a session moves only if its own deployment is lost.
double Outlet::rank(Strategy strategy, std::uint64_t draw) const {
  const std::uint64_t hash = XXH3_64bits_withSeed(&draw, sizeof draw, seed_);
  const double luck = -std::log((static_cast<double>(hash >> 11U) + 1) * 0x1p-53);
  double burden = 0;
  if (strategy == Strategy::fewest_calls) burden = static_cast<double>(in_flight_);
  if (strategy == Strategy::fewest_tokens) burden = static_cast<double>(tokens_in_flight_);
  if (strategy == Strategy::quickest) {
    burden = seconds_.value() * static_cast<double>(in_flight_ + 1);
  }
  constexpr double kTieBreak = 1e-9;
  return (burden + luck * kTieBreak) / std::max(deployment_->weight, kTieBreak);
}

std::optional<std::int64_t> Outlet::found_concurrency() const {
  return deployment_->adapts_concurrency ? adaptive_.limit() : std::nullopt;
}

double Outlet::calls_per_second(std::int64_t count, const CallSize& usual, Moment now) const {
  double calls =
      throttle_.calls_per_second(now.steady).value_or(std::numeric_limits<double>::infinity());
  const auto bound_by_rate = [&](double per_second, double left, Unit unit) {
    const double lacking = static_cast<double>(count * usual.in(unit)) - std::max(left, 0.0);
    if (lacking > 0) calls = std::min(calls, static_cast<double>(count) * per_second / lacking);
  };
  const auto bound_by_slots = [&](std::int64_t slots) {
    if (seconds_.value() > 0)
      calls = std::min(calls, static_cast<double>(slots) / seconds_.value());
  };
  Allowance& allowance = deployment_->allowance;
  for (std::size_t i = 0; i < allowance.limits().size(); ++i) {
    const Limit& limit = allowance.limits()[i];
    if (limit.unit == Unit::concurrent) {
      bound_by_slots(limit.limit);
    } else if (!limit.is_quota()) {
      bound_by_rate(static_cast<double>(limit.limit) / in_seconds(limit.per.length()),
                    static_cast<double>(allowance.left_of(i, now.wall)), limit.unit);
    }
  }
  if (const auto slots = found_concurrency()) bound_by_slots(*slots);
  for (std::size_t i = 0; i < ceilings_.size(); ++i) {
    if (!ceilings_[i].is_known()) continue;
    bound_by_rate(ceilings_[i].per_second(), ceilings_[i].room_at(now.steady), kReportedUnits[i]);
  }
  return calls;
}

Room Outlet::room_for(const CallSize& size, Moment now) {
  Micros wait = throttle_.wait(now.steady);
  for (std::size_t i = 0; i < ceilings_.size(); ++i) {
    wait = std::max(wait, ceilings_[i].wait_for(size.in(kReportedUnits[i]), now.steady));
  }
  const Room room = std::max(Room::after(wait), deployment_->allowance.room_for(size, now.wall));
  const auto slots = found_concurrency();
  return slots && in_flight_ >= *slots ? std::max(room, Room{Room::Kind::after_a_call}) : room;
}

void Outlet::take(Lease& lease, const RouterConfig& config, Moment now) {
  lease.sent = now.steady;
  lease.in_flight = ++in_flight_;
  tokens_in_flight_ += lease.size.in(Unit::tokens);
  for (std::size_t i = 0; i < ceilings_.size(); ++i) {
    lease.marks[i] = ceilings_[i].take(lease.size.in(kReportedUnits[i]), now.steady);
  }
  deployment_->allowance.add_shared_use(lease.size, lease.shared, now.wall);
  deployment_->allowance.take(lease.size, lease.holds, now.wall);
  throttle_.note_sent(now.steady);
  breaker_.note_sent(config, now.steady);
}

void Outlet::note_answer(Lease& lease, const Answer& answer, const RouterConfig& config,
                         Instant now) {
  const auto& [levels, retry_after] = answer.report;
  for (std::size_t i = 0; i < ceilings_.size(); ++i) {
    ceilings_[i].note_answered(lease.marks[i]);
    ceilings_[i].note_report(levels[i], lease.marks[i], now);
  }
  if (answer.kind == Answer::Kind::failed) {
    breaker_.note_failure(config, now);
  } else if (answer.kind == Answer::Kind::throttled) {
    bool names_limit = false;
    for (std::size_t i = 0; i < ceilings_.size(); ++i) {
      names_limit |=
          ceilings_[i].note_refusal(levels[i], lease.size.in(kReportedUnits[i]), retry_after, now);
    }
    throttle_.note_refusal(lease.sent, retry_after, names_limit, now);
  } else {
    breaker_.note_success();
  }
  if (answer.kind == Answer::Kind::first_token) {
    adaptive_.note_first_token(lease.sent, lease.in_flight, now);
  }
}

void Outlet::release(Lease& lease, const CallSize& used, Moment now) {
  for (std::size_t i = 0; i < ceilings_.size(); ++i) ceilings_[i].note_answered(lease.marks[i]);
  --in_flight_;
  tokens_in_flight_ -= lease.size.in(Unit::tokens);
  deployment_->allowance.settle(lease.holds, used, now.wall);
  if (used.in(Unit::tokens) > 0) seconds_.add(in_seconds(now.steady - lease.sent));
}

}  // namespace weir
