#include "reconcile/counter_check.h"

#include <fmt/core.h>

#include "counters/shared_counters.h"
#include "quota/bookkeeper.h"
#include "quota/claims.h"
#include "quota/rebuild.h"

namespace weir::reconcile {
namespace {

Finding counter_finding(const Accounts& accounts, const Claim& claim, const Party& party,
                        std::int64_t level) {
  const auto amount = [&](std::int64_t count) {
    return claim.limit->unit == Unit::usd ? "$" + format_dollars(count) : std::to_string(count);
  };
  const std::string counted =
      claim.grant == nullptr ? claim.limit->text() : "grant " + accounts.name_of(claim.grant->id);
  const std::string owner = party.id == kGateway ? "" : " " + accounts.name_of(party.id);
  return {.flaw = Flaw::counter,
          .message = fmt::format("The counter of {} for the {}{} stands at {}; the ledger has {}.",
                                 counted, name_of(party.scope), owner, amount(claim.reading.level),
                                 amount(level)),
          .key = party.scope == Scope::key ? party.id : kNobody,
          .bookable = true};
}

}  // namespace

void CounterCheck::watch(const Entry& call) {
  const auto& [key, user, team, customer] = call.owners;
  payers_.emplace(key, user, team, customer, call.tallies.empty() ? "" : call.session);
}

// On the writer's thread no charge is under way, so the two sides must be equal.
Task<> CounterCheck::check() {
  auto payer = payers_.begin();
  const auto check_next = [&](Transaction& transaction, std::size_t index) {
    check(transaction, *payer++);
    run_.report.progress = {"checking counters", static_cast<std::int64_t>(index) + 1,
                            std::ssize(payers_)};
  };
  co_await run_.write_each(payers_.size(), check_next);
}

void CounterCheck::check(Transaction& transaction, const Payer& payer) {
  const Books& books = run_.books;
  const Time now = books.clock.now();
  const auto& [key, user, team, customer, session] = payer;
  Parties parties = books.accounts.parties_of({key, user, team, customer}, now);
  parties.join_session(session);
  Claims claims;
  for (const Claim& claim : claims_for(parties, std::nullopt, now)) {
    const Cell& cell = claim.cell;
    if (cell.from_ledger && cell.kind == Cell::Kind::window && checked_.insert(cell.id).second) {
      claims.push_back(claim);
    }
  }
  if (claims.empty()) return;
  books.bookkeeper.read_levels(transaction, claims);
  // The counters are rebuilt when Redis is back.
  const SharedCounters* shared = books.counters.shared();
  if (shared != nullptr && shared->state() != SharedCounters::State::connected) return;
  for (Claim& claim : claims) {
    if (!claim.reading.known) continue;  // It will start from the ledger.
    ++run_.report.counters;
    const Party& party = parties.all[claim.party];
    const CellState rebuilt = rebuild_level(claim, party, books.ledger, transaction.db, now);
    const std::int64_t level = rebuilt.read(claim.cell, now).level;
    if (level == claim.reading.level) continue;
    run_.report.add(counter_finding(books.accounts, claim, party, level));
    if (!run_.options.apply) continue;
    books.counters.set_level(claim, rebuilt, books.ledger.last_sequence(), now);
  }
}

}  // namespace weir::reconcile
