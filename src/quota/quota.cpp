#include "quota/quota.h"

#include <fmt/core.h>

#include <algorithm>

#include "quota/claims.h"
#include "quota/grant_split.h"
#include "quota/spool.h"
#include "quota/verdict.h"

namespace weir {
namespace {

// A new window, an edit or a grant makes room without any hold ending.
constexpr Micros kLineRecheck = std::chrono::milliseconds{500};
// Nothing tells the first in line when another node's hold ends.
constexpr Micros kSharedLineRecheck = std::chrono::milliseconds{20};
constexpr Micros kFollowerRecheck = std::chrono::milliseconds{2};
constexpr Micros kSpoolRecheck = std::chrono::milliseconds{50};

bool is_hard_quota(const Claim& claim) { return claim.cell.from_ledger && claim.binding; }

bool is_blind_to_hard_quota(const Claim& claim) { return claim.is_blind && is_hard_quota(claim); }

// One call too large for a quota that is far from spent is no news for the operator.
bool is_exhausted(const Verdict& verdict) {
  return verdict.refusal.cause == Cause::quota_spent &&
         verdict.claim->room() <= verdict.claim->capacity / 10;
}

Error cannot_record() {
  return {Cause::storage_unavailable,
          "The gateway cannot record charges just now, so it admits no calls.", "",
          std::chrono::seconds{1}};
}

// One call's wait in line behind other calls' holds.
class HoldWait {
 public:
  HoldWait(WaitLines& lines, Applicant& applicant, bool is_shared)
      : lines_{lines}, applicant_{applicant}, is_shared_{is_shared} {}

  [[nodiscard]] bool is_over() const { return is_over_; }

  Task<> for_holds_on(CellId cell) {
    if (!patience_) {
      patience_ = Loop::current().after(applicant_.hold_wait, [this] {
        is_over_ = true;
        applicant_.wakeup.wake();
      });
    }
    if (place_ && place_->cell() == cell) {
      const bool polls = is_shared_ && place_->is_first();
      co_await applicant_.wakeup.wait_for(polls ? kSharedLineRecheck : kLineRecheck);
    } else {
      // It then tries again at once: the holds may have ended before it joined.
      place_.emplace(lines_, cell, applicant_.wakeup);
    }
  }

 private:
  WaitLines& lines_;
  Applicant& applicant_;
  bool is_shared_;
  std::optional<WaitLines::Place> place_;
  std::unique_ptr<Timer> patience_;
  bool is_over_ = false;
};

}  // namespace

Error cannot_count(std::string_view calls) {
  return {Cause::storage_unavailable,
          fmt::format("The gateway cannot reach its shared counters just now, so it admits no "
                      "calls {}. This call cost nothing.",
                      calls),
          "", std::chrono::seconds{1}};
}

std::string shadow_cause(Scope scope, const Limit& limit) {
  return fmt::format("shadow: {} {}", name_of(scope), limit.text());
}

bool needs_price(const Parties& parties, std::string_view model) {
  return std::ranges::any_of(parties.all, [&](const Party& party) {
    return std::ranges::any_of(party.terms->limits, [&](const Limit& limit) {
      return limit.unit == Unit::usd && limit.mode != Mode::shadow && limit.covers(model);
    });
  });
}

Quota::Quota(Ledger& ledger, Counters& counters, const Accounts& accounts, const Clock& clock,
             QuotaObserver& observer)
    : ledger_{ledger},
      store_{ledger.store()},
      counters_{counters},
      accounts_{accounts},
      clock_{clock},
      bookkeeper_{ledger, counters, accounts, clock, observer},
      refusals_{store_} {}

Quota::~Quota() = default;

void Quota::open_spool(SpoolOptions options) {
  spool_ = std::make_unique<Spool>(std::move(options), store_, bookkeeper_, counters_);
}

bool Quota::admits_calls() const {
  if (store_.is_shared() && store_.membership().is_displaced) return false;
  return store_.healthy() ? arrears_.are_paid() : spool_ && spool_->has_room();
}

Task<Result<>> Quota::admit(Hold& hold, Applicant& applicant) {
  Demand& demand = applicant.demand;
  demand.usual_output = recent_outputs_.usual(hold.parties.owners.key);
  HoldWait wait{bookkeeper_.lines(), applicant, counters_.shared() != nullptr};

  while (!applicant.has_left()) {
    if (!admits_calls()) co_return cannot_record();
    const Time now = clock_.now();
    bookkeeper_.renew_parties(hold, now);
    const bool held = co_await try_hold(hold, applicant, now);
    if (std::ranges::any_of(hold.claims, is_blind_to_hard_quota)) {
      bookkeeper_.withdraw(hold);
      co_return cannot_count("under a hard quota");
    }
    if (spool_ && spool_->hides_use() && std::ranges::any_of(hold.claims, is_hard_quota)) {
      bookkeeper_.withdraw(hold);
      co_await sleep_for(kSpoolRecheck);
      continue;
    }
    if (held) {
      note_admission(hold, demand, now);
      co_return Result<>{};
    }
    if (!all_known(hold.claims)) {
      const Result<> learnt = co_await learn_levels(hold.claims, hold.parties);
      if (!learnt) co_return learnt;
      continue;
    }
    if (!std::ranges::all_of(hold.claims, &Claim::has_headroom)) {
      co_await applicant.count_input();
      continue;
    }
    const Verdict verdict = judge(hold.claims, hold.parties, demand, now);
    if (is_exhausted(verdict)) {
      co_await report_exhausted(hold, *verdict.claim, now);
    }
    if (!verdict.may_wait || wait.is_over()) co_return verdict.refusal;
    co_await wait.for_holds_on(verdict.claim->cell.id);
  }
  co_return Error{Cause::caller_left, "The caller left while it waited."};
}

Task<bool> Quota::try_hold(Hold& hold, const Applicant& applicant, Time now) {
  Claims& claims = hold.claims;
  claims = claims_for(hold.parties, hold.model, now);
  hold.lowered_cap.reset();
  if (has_grants(claims)) {
    co_await counters_.read(claims, now);
    if (!all_known(claims)) co_return false;
    extend_by_grants(claims, now);
  }
  bound_pacing(claims, applicant.pacing_wait);
  size_claims(claims, applicant.demand, std::nullopt);
  do {
    const bool held = co_await counters_.hold(claims, now);
    if (held) co_return true;
  } while (all_known(claims) && resize_to_afford(claims, applicant.demand, hold.lowered_cap));
  co_return false;
}

Task<Result<>> Quota::learn_levels(Claims& claims, const Parties& parties) {
  if (store_.is_shared()) co_await follow_ledger();
  const auto learn = [&](Transaction& transaction) {
    bookkeeper_.learn_levels(transaction, claims, parties);
  };
  co_return co_await store_.append(learn);
}

// One call reads for all that are waiting.
Task<> Quota::follow_ledger() {
  if (is_following_.exchange(true)) {
    while (is_following_) co_await sleep_for(kFollowerRecheck);
    co_return;
  }
  co_await ledger_.follow();
  is_following_ = false;
}

void Quota::note_admission(Hold& hold, const Demand& demand, Time now) {
  hold.admitted = true;
  hold.id = RequestId::make(now);
  for (const Claim& claim : hold.claims) {
    if (!would_refuse(claim, demand)) continue;
    if (claim.limit->mode == Mode::soft) {
      hold.past_soft_limit = true;
    } else {
      refusals_.count(hold.parties.owners.key, now, hold.model,
                      shadow_cause(hold.parties.all[claim.party].scope, *claim.limit));
    }
  }
}

Task<> Quota::report_exhausted(const Hold& hold, const Claim& claim, Time now) {
  {
    const std::scoped_lock lock{reported_mutex_};
    const Time minute = std::chrono::floor<std::chrono::minutes>(now);
    if (std::exchange(reported_minute_, minute) != minute) reported_.clear();
    if (!reported_.emplace(claim.cell.id, claim.cell.edition).second) co_return;
  }
  const auto report = [&](Transaction& transaction) {
    bookkeeper_.report_exhausted(transaction, hold, claim);
  };
  co_await store_.append(report);
}

Task<> Quota::pace(const Hold& hold, Applicant& applicant) {
  const Micros delay = pacing_delay(hold.claims, hold.id.time);
  if (delay <= Micros{0}) co_return;
  // A wake-up left over from the line must not cut the wait short.
  bool is_its_turn = false;
  const auto turn = Loop::current().after(delay, [&] {
    is_its_turn = true;
    applicant.wakeup.wake();
  });
  while (!is_its_turn && !applicant.has_left()) co_await applicant.wakeup.wait_for(delay);
}

Task<Result<>> Quota::settle(Hold& hold, Entry& entry, const Demand& demand,
                             absl::AnyInvocable<void(Transaction&)> also, bool may_spool) {
  note_output(hold, entry, demand);
  const auto charge = [&](Transaction& transaction) {
    bookkeeper_.charge(transaction, hold, entry, Bookkeeper::Manner::awaited);
    if (also) also(transaction);
  };
  bool is_spooled = false;
  const auto spool = [&] {
    if (spool_ && may_spool) spool_->offer(hold, entry, is_spooled);
  };
  const Result<> stored = co_await store_.append(std::ref(charge), std::ref(spool));
  if (is_spooled) co_return Result<>{};
  co_return stored;
}

void Quota::note_output(const Hold& hold, const Entry& entry, const Demand& demand) {
  if (entry.outcome != Outcome::success) return;
  const std::int64_t held_anyway = least_output_held(hold.claims, demand);
  if (held_anyway == kAmountMax) return;
  recent_outputs_.note(entry.owners.key, entry.usage.output / demand.choices, held_anyway);
}

Task<Result<>> Quota::read(Hold& hold, bool all_models) {
  while (true) {
    const Time now = clock_.now();
    bookkeeper_.renew_parties(hold, now);
    const auto model = all_models ? std::nullopt : std::optional<std::string_view>{hold.model};
    hold.claims = claims_for(hold.parties, model, now);
    co_await counters_.read(hold.claims, now);
    if (all_known(hold.claims)) co_return Result<>{};
    const Result<> learnt = co_await learn_levels(hold.claims, hold.parties);
    if (!learnt) co_return learnt;
  }
}

}  // namespace weir
