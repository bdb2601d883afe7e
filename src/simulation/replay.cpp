#include "simulation/replay.h"

#include <algorithm>

#include "counters/memory_counters.h"
#include "quota/claims.h"
#include "quota/quota.h"
#include "quota/rebuild.h"
#include "quota/recent_outputs.h"
#include "quota/verdict.h"

namespace weir::simulation {
namespace {

constexpr Micros kTimeToFirstToken = std::chrono::milliseconds{300};
constexpr Micros kTimePerToken = std::chrono::milliseconds{20};

// A call between its arrival and its end. Its claims point into the subject's terms.
struct Flight {
  const PastCall* call = nullptr;
  const ModelFacts* facts = nullptr;
  Caller caller;
  Demand demand;
  Claims claims;
  Fate fate;
};

// For a model that had a price when it was called, and has none now.
PriceCeiling average_price(const PastCall& call) {
  const std::int64_t tokens = std::max<std::int64_t>(1, std::int64_t{call.input} + call.output);
  const auto each = static_cast<Attodollars>(
      std::min<__int128_t>(__int128_t{call.cost} * kDollar / tokens, kDollar * kDollar));
  return {.input = each, .output = each};
}

class Replayer {
 public:
  Replayer(const Subject& subject, const Assumptions& assumptions, const FateObserver& observe)
      : subject_{subject}, assumptions_{assumptions}, observe_{observe} {}

  void offer(const PastCall& call) {
    run_until(call.arrival);
    Flight flight = prepare(call);
    if (!flight.caller.may_use(*call.model)) {
      refuse(flight, {.cause = Cause::model_not_allowed});
    } else if (!flight.demand.price && needs_price(flight.caller.parties, *call.model)) {
      refuse(flight, {.cause = Cause::model_not_priced});
    } else if (!decide(flight, call.arrival)) {
      flight.fate.delayed = true;
      line_.push_back(std::move(flight));
    }
  }

  void run_until(Time time) {
    while (true) {
      const Time next_end = running_.empty() ? Time::max() : running_.begin()->first;
      const Time next = std::min(next_end, line_.empty() ? Time::max() : deadline(line_.front()));
      if (next > time) return;
      if (next == next_end) settle(running_.extract(running_.begin()).mapped(), next);
      while (!line_.empty() && decide(line_.front(), next)) line_.pop_front();
    }
  }

 private:
  [[nodiscard]] Time deadline(const Flight& flight) const {
    return flight.call->arrival + assumptions_.hold_wait;
  }

  [[nodiscard]] Flight prepare(const PastCall& call) const {
    Flight flight{.call = &call, .facts = &assumptions_.facts_of(*call.model)};
    Parties& parties = flight.caller.parties;
    parties.all.push_back(subject_.party);
    parties.owners.key = call.key;
    parties.owners.team = kGateway;  // Whether a key is in a team is not the plan's concern.
    parties.join_session(*call.session);
    flight.demand = {.input_bound = call.input,
                     .input = call.input,
                     .cap = cap_of(call),
                     .model_max_output = flight.facts->max_output_tokens,
                     .context = flight.facts->context_tokens,
                     .usual_output = recent_outputs_.usual(call.key)};
    if (const auto& tariff = flight.facts->tariff) {
      flight.demand.price = tariff->ceiling(call.input, {.time = assumptions_.priced_at});
    } else if (call.cost >= 0) {
      flight.demand.price = average_price(call);
    }
    flight.fate.offered = use_of(flight, call.output);
    return flight;
  }

  [[nodiscard]] std::optional<std::int64_t> cap_of(const PastCall& call) const {
    const Controls& controls = subject_.party.terms->controls;
    std::optional<std::int64_t> cap = controls.default_output_tokens;
    if (assumptions_.cap) cap = std::max<std::int64_t>(*assumptions_.cap, call.output);
    if (call.cap >= 0) cap = std::max(call.cap, call.output);
    if (!controls.max_output_tokens) return cap;
    return std::min(cap.value_or(kAmountMax), *controls.max_output_tokens);
  }

  // What the call uses if its output ends after this many tokens.
  [[nodiscard]] Totals use_of(const Flight& flight, std::int64_t output) const {
    const PastCall& call = *flight.call;
    Totals use{.requests = call.failed ? 0 : 1,
               .input = call.input,
               .cached = call.cached,
               .output = output};
    if (call.cost >= 0 && output == call.output) {
      use.cost = call.cost;
    } else if (const auto& tariff = flight.facts->tariff) {
      use.cost = tariff->price(call.input, {.time = assumptions_.priced_at})
                     .cost({.input = call.input, .cached = call.cached, .output = output});
    } else if (flight.demand.price) {
      use.cost = flight.demand.price->cost(call.input, output);
    }
    return use;
  }

  // False if it has to wait.
  bool decide(Flight& flight, Time now) {
    Claims& claims = flight.claims = known_claims(flight, now);
    std::optional<std::int64_t> lowered_cap;
    bound_pacing(claims, assumptions_.pacing_wait);
    size_claims(claims, flight.demand, lowered_cap);
    while (!counters_.hold_now(claims, now)) {
      if (resize_to_afford(claims, flight.demand, lowered_cap)) continue;
      const Verdict verdict = judge(claims, flight.caller.parties, flight.demand, now);
      if (verdict.may_wait && now < deadline(flight)) return false;
      refuse(flight, {verdict.claim->limit, verdict.refusal.cause});
      return true;
    }
    start(flight, lowered_cap ? lowered_cap : flight.demand.cap, now);
    return true;
  }

  Claims known_claims(const Flight& flight, Time now) {
    Claims claims = claims_for(flight.caller.parties, *flight.call->model, now);
    // With no ledger to read them back from, the counters must drop no cell.
    for (Claim& claim : claims) claim.cell.is_transient = false;
    counters_.peek(claims, now);
    for (Claim& claim : claims) {
      if (!claim.reading.known) counters_.set_level(claim, earlier_level(claim, now), 0, now);
    }
    return claims;
  }

  [[nodiscard]] CellState earlier_level(const Claim& claim, Time now) const {
    const Window span = span_to_read(claim, subject_.party, now);
    std::vector<Rollup> use;
    std::ranges::copy_if(subject_.earlier_use, std::back_inserter(use), [&](const Rollup& rollup) {
      return !claim.limit->per_session && rollup.bucket >= span.start;
    });
    return level_from(use, claim, subject_.party, now);
  }

  void refuse(Flight& flight, Obstacle obstacle) {
    flight.fate.refused = true;
    flight.fate.obstacles.push_back(obstacle);
    observe_(*flight.call, flight.fate);
  }

  void start(Flight& flight, std::optional<std::int64_t> cap, Time now) {
    const PastCall& call = *flight.call;
    for (const Claim& claim : flight.claims) {
      if (!would_refuse(claim, flight.demand)) continue;
      flight.fate.obstacles.push_back(
          {claim.limit, claim.cell.from_ledger ? Cause::quota_spent : Cause::rate_limited});
    }
    const std::int64_t output = std::min<std::int64_t>(call.output, cap.value_or(call.output));
    flight.fate.served = use_of(flight, output);
    const Micros pause = pacing_delay(flight.claims, now);
    flight.fate.delayed |= pause > Micros{0};
    const Micros duration =
        call.duration >= Micros{0} ? call.duration : kTimeToFirstToken + output * kTimePerToken;
    running_.emplace(std::min(kNever, now + pause + duration), std::move(flight));
  }

  void settle(Flight flight, Time now) {
    Totals use = flight.fate.served;
    use.discount = cached_discount(*subject_.party.terms, std::min(use.cached, use.input));
    for (Claim& claim : flight.claims) {
      if (!claim.taken || claim.spent_at_once) continue;
      claim.charge = claim.limit->counts_sessions ? 1 : measure(claim, use);
    }
    recent_outputs_.note(flight.call->key, use.output,
                         least_output_held(flight.claims, flight.demand));
    counters_.settle(flight.claims, now, now);
    for (const Claim& claim : flight.claims) {
      if (claim.binding && claim.room() < 0) {
        flight.fate.debts.emplace_back(claim.limit, -claim.room());
      }
    }
    observe_(*flight.call, flight.fate);
  }

  const Subject& subject_;
  const Assumptions& assumptions_;
  const FateObserver& observe_;
  MemoryCounters counters_;
  RecentOutputs recent_outputs_;
  std::multimap<Time, Flight> running_;  // By when they end.
  std::deque<Flight> line_;              // Behind other calls' holds.
};

}  // namespace

void replay(Subject& subject, const Assumptions& assumptions, const FateObserver& observe) {
  std::ranges::stable_sort(subject.calls, {}, &PastCall::arrival);
  Replayer replayer{subject, assumptions, observe};
  for (const PastCall& call : subject.calls) replayer.offer(call);
  replayer.run_until(Time::max() - Micros{1});
}

}  // namespace weir::simulation
