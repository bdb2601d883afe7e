#include "quota/bookkeeper.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "ledger/entry_rows.h"
#include "quota/charges.h"
#include "quota/claims.h"
#include "quota/grant_split.h"
#include "quota/rebuild.h"
#include "quota/shared_books.h"
#include "quota/standing.h"

namespace weir {
namespace {

// More would make one script call long enough to delay other nodes' holds.
constexpr std::size_t kChargesPerCallMax = 500;

bool is_taken(const Claim& claim) { return claim.taken; }

// Written on the entry, so that a refund and a rebuild count exactly as the charge did.
void note_terms(Entry& entry, const Parties& parties) {
  const auto is_session_quota = [](const Limit& limit) {
    return limit.per_session && limit.is_quota();
  };
  const std::int64_t cached = std::min(entry.usage.cached, entry.usage.input);
  for (const Party& party : parties.all) {
    const std::int64_t discount = cached_discount(*party.terms, cached);
    if (discount > 0) entry.discounts.push_back({party.id, discount});
    if (party.session && std::ranges::any_of(party.terms->limits, is_session_quota)) {
      entry.tallies.push_back({party.id, party.session->id});
    }
  }
}

void skip_rates(std::span<Claim> claims) {
  for (Claim& claim : claims) {
    if (!claim.cell.from_ledger) claim.charge = 0;
  }
}

QuotaNews news_of(const Standing& standing, Time now) {
  const Party& party = *standing.party;
  return {.party = party,
          .limit = *standing.limit,
          .window = party.terms->calendar.window(standing.limit->per, now),
          .allowance = standing.allowance(),
          .used = standing.used,
          .percent = standing.percent_of(standing.used),
          .resets_at = standing.resets_at,
          .now = now};
}

}  // namespace

Bookkeeper::Bookkeeper(Ledger& ledger, Counters& counters, const Accounts& accounts,
                       const Clock& clock, QuotaObserver& observer)
    : ledger_{ledger},
      counters_{counters},
      accounts_{accounts},
      clock_{clock},
      observer_{observer} {
  if (SharedCounters* shared = counters.shared()) {
    shared_ = std::make_unique<SharedBooks>(*shared, accounts);
  } else {
    restore_rates(ledger.store().startup_database());
  }
  ledger.store().observe(*this);
}

Bookkeeper::~Bookkeeper() = default;

void Bookkeeper::charge(Transaction& transaction, Hold& hold, Entry& entry, Manner manner) {
  const auto book_it = [&] { book(transaction, hold, entry, manner); };
  if (entry.amends == 0 || !around_amendment) return book_it();
  around_amendment(transaction, entry, book_it);
}

void Bookkeeper::book(Transaction& transaction, Hold& hold, Entry& entry, Manner manner) {
  const Time now = clock_.now();
  const Time admitted = entry.id.time;
  if (hold.session != entry.session) {
    hold.session = entry.session;
    hold.parties.valid_until = kEpoch;
  }
  // A limit added since admission has read the ledger without this call, so it must hear of it.
  const bool claims_stand = !renew_parties(hold, now) && hold.admitted && hold.id.time == admitted;
  Claims outdated;
  absl::Cleanup if_the_database_fails = [&] { release(outdated); };
  if (!claims_stand) {
    outdated = std::exchange(hold.claims, claims_for(hold.parties, hold.model, admitted));
  }

  if (is_call(entry.outcome)) note_terms(entry, hold.parties);
  set_discounts(hold.claims, hold.parties, entry);
  const bool is_undercharge = entry.outcome == Outcome::correction && entry.grants.empty();
  if ((is_call(entry.outcome) || is_undercharge) && has_grants(hold.claims)) {
    split_charge(transaction, hold, entry, now);
  }
  ledger_.append(transaction, entry);

  set_charges(hold.claims, entry, hold.admitted);
  if (hold.admitted) skip_rates_left_out(hold.claims, claims_stand ? hold.claims : outdated);
  const Time ended = hold.admitted && hold.id.time == admitted ? now : admitted + entry.duration;
  if (manner == Manner::deferred) skip_rates(hold.claims);
  std::move(if_the_database_fails).Cancel();
  if (shared_) return queue(transaction, hold, std::move(outdated), entry, ended, manner);

  counters_.settle(hold.claims, ended, now);
  if (claims_stand) {
    lines_.notify(hold.claims);
  } else if (!outdated.empty()) {
    release(outdated);  // Only now, so that the room is never free of both hold and charge.
    counters_.peek(hold.claims, now);
  }
  if (is_one_owners(entry.outcome)) return;
  learn_levels(transaction, hold.claims, hold.parties);
  report_progress(transaction, hold, now);
}

void Bookkeeper::queue(Transaction& transaction, Hold& hold, Claims outdated, const Entry& entry,
                       Time ended, Manner manner) {
  SharedBooks::Charge charge{.hold = &hold,
                             .outdated = std::move(outdated),
                             .ended = ended,
                             .is_reported = !is_one_owners(entry.outcome)};
  if (manner != Manner::awaited) {
    charge.kept = std::make_unique<Hold>(*this, hold.parties, hold.model, hold.session);
    charge.kept->claims = hold.claims;
    charge.hold = charge.kept.get();
    for (Claim& claim : hold.claims) claim.taken = false;
  }
  shared_->add(std::move(charge), entry.sequence);
  if (shared_->size() >= kChargesPerCallMax) flush(transaction);
}

void Bookkeeper::flush(Transaction& transaction) {
  const Time now = clock_.now();
  const auto charges = shared_->send(&transaction.db, ledger_.last_sequence(), now);
  for (const SharedBooks::Charge& charge : charges) {
    Hold& hold = *charge.hold;
    lines_.notify(hold.claims);
    lines_.notify(charge.outdated);
    if (!charge.is_reported) continue;
    learn_levels(transaction, hold.claims, hold.parties);
    report_progress(transaction, hold, now);
  }
}

void Bookkeeper::defer(Hold& hold, const Entry& entry) {
  const Time now = clock_.now();
  // If its job ran in the batch that failed, the charge is on its way to Redis.
  const bool is_charged = entry.sequence != 0;
  Claims claims = hold.claims;
  set_charges(claims, entry, hold.admitted);
  for (Claim& claim : claims) {
    if (!shared_ || !claim.cell.from_ledger) continue;
    if (claim.charge > 0) shared_->hold_deferred(claim, now);
    claim.charge = 0;
  }
  if (is_charged) return;
  if (hold.admitted) skip_rates_left_out(claims, hold.claims);
  hold.claims = claims;
  settle_unseen(hold.claims, now);
}

void Bookkeeper::charge_deferred(Transaction& transaction, Entry& entry) {
  // A failed attempt may have worked these out already.
  entry.grants.clear();
  entry.discounts.clear();
  entry.tallies.clear();
  Hold hold{*this, accounts_.parties_of(entry.owners, clock_.now()), entry.model, entry.session};
  charge(transaction, hold, entry, Manner::deferred);
}

void Bookkeeper::release_deferred() {
  if (!shared_) return;
  for (Claim& claim : shared_->take_deferred()) release({&claim, 1});
}

bool Bookkeeper::renew_parties(Hold& hold, Time now) const {
  if (hold.parties.revision == accounts_.revision() && now < hold.parties.valid_until) return false;
  hold.parties = accounts_.parties_of(hold.parties.owners, now);
  hold.parties.join_session(hold.session);
  return true;
}

void Bookkeeper::split_charge(Transaction& transaction, Hold& hold, Entry& entry, Time now) {
  Database& db = transaction.db;
  if (shared_ && shared_->hides_payments(hold.claims)) flush(transaction);
  counters_.peek(hold.claims, now);
  learn_levels(transaction, hold.claims, hold.parties);
  const bool is_current = !shared_ || shared_->is_connected();
  for (Claim& claim : hold.claims) {
    // One that is still unknown is of a window that has closed.
    if (!claim.cell.from_ledger || (claim.reading.known && is_current)) continue;
    const Party& party = hold.parties.all[claim.party];
    claim.reading =
        rebuild_level(claim, party, ledger_, db, entry.id.time).read(claim.cell, entry.id.time);
  }
  entry.grants = split_among_grants(hold.claims, entry.totals(), entry.id.time,
                                    hold.admitted ? now : entry.id.time);
}

void Bookkeeper::learn_levels(Transaction& transaction, std::span<Claim> claims,
                              const Parties& parties) {
  Database& db = transaction.db;
  for (Claim& claim : claims) {
    if (claim.reading.known) continue;
    const Time now = clock_.now();
    const bool is_window = claim.cell.kind == Cell::Kind::window;
    if (is_window && claim.cell.until <= now) continue;
    read_levels(transaction, {&claim, 1});  // Another call may have asked just before.
    if (claim.reading.known) continue;
    const Time within = is_window ? claim.cell.until - Micros{1} : now;
    const CellState rebuilt = rebuild_level(claim, parties.all[claim.party], ledger_, db, within);
    counters_.set_level(claim, rebuilt, ledger_.last_sequence(), now);
    // Redis may be ahead by a commit that never came, which only a check puts right.
    if (shared_ && !claim.reading.known) shared_->check_soon();
  }
}

void Bookkeeper::read_levels(Transaction& transaction, std::span<Claim> claims) {
  if (shared_ && shared_->size() > 0) flush(transaction);
  counters_.peek(claims, clock_.now());
}

void Bookkeeper::report_progress(Transaction& transaction, const Hold& hold, Time now) {
  for (const Claim& claim : hold.claims) {
    if (claim.role != Claim::Role::limit || !claim.cell.from_ledger || claim.charge <= 0 ||
        claim.cell.until <= now || !claim.reading.known) {
      continue;
    }
    const Standing standing = standing_of(claim, hold.claims, hold.parties, now);
    if (standing.percent_of(standing.used) != standing.percent_of(standing.used - claim.charge)) {
      observer_.on_progress(transaction, news_of(standing, now));
    }
  }
}

void Bookkeeper::report_exhausted(Transaction& transaction, const Hold& hold, const Claim& claim) {
  const Time now = clock_.now();
  observer_.on_exhausted(transaction,
                         news_of(standing_of(claim, hold.claims, hold.parties, now), now));
}

void Bookkeeper::release(std::span<Claim> claims) {
  if (std::ranges::none_of(claims, is_taken)) return;
  counters_.release(claims, clock_.now());
  lines_.notify(claims);
}

void Bookkeeper::withdraw(Hold& hold) {
  for (Claim& claim : hold.claims) {
    claim.charge = claim.taken && claim.spent_at_once ? -claim.amount : 0;
  }
  settle_unseen(hold.claims, clock_.now());
  hold.admitted = false;
}

// For use that is not in the ledger, so from any thread.
void Bookkeeper::settle_unseen(std::span<Claim> claims, Time now) {
  if (SharedCounters* shared = counters_.shared()) {
    shared->settle_unseen(claims, now);
  } else {
    counters_.settle(claims, now, now);
  }
  lines_.notify(claims);
}

bool Bookkeeper::before_commit(Transaction& transaction) {
  if (shared_) {
    if (shared_->is_due()) flush(transaction);
  } else if (ledger_.rolled_up_through() > checkpoint_sequence_) {
    // Rollups are too coarse for rates, so their levels are saved when the ledger's tail is cut.
    checkpoint_sequence_ = ledger_.last_sequence();
    const Time now = clock_.now();
    transaction.db.execute("UPDATE rate_checkpoint SET sequence = ?, taken_at = ?, cells = ?",
                           checkpoint_sequence_, now, Blob{counters_.checkpoint(now)});
  }
  return false;
}

// Their holds must end, whenever the database comes back.
void Bookkeeper::after_failure() {
  if (shared_ && shared_->size() > 0) shared_->send(nullptr, ledger_.last_sequence(), clock_.now());
}

void Bookkeeper::after_batch() {
  if (!shared_) return;
  const Claims ended = shared_->end_batch(clock_.now());
  lines_.notify(ended);
}

void Bookkeeper::recover(Database& /*db*/) {
  counters_.forget_quotas();
  checkpoint_sequence_ = 0;
}

void Bookkeeper::restore_rates(Database& db) {
  Rows checkpoint = db.query("SELECT sequence, taken_at, cells FROM rate_checkpoint");
  checkpoint.next();
  checkpoint_sequence_ = checkpoint.integer(0);
  const Time taken_at = checkpoint.time(1);
  counters_.restore(checkpoint.text(2));

  const Time now = clock_.now();
  Time latest = taken_at;
  for_each_entry_after(db, checkpoint_sequence_, [&](const Entry& entry) {
    const bool was_held = !entry.deployment.empty() || entry.duration > Micros{0};
    Claims rates = rate_charges(entry, accounts_, was_held && entry.id.time < taken_at, now);
    const Time ended = entry.id.time + entry.duration;
    latest = std::min(now, std::max(latest, ended));
    // A proxied call was charged as it was written; one that was reported may have been late.
    counters_.settle(rates, entry.deployment.empty() ? std::min(ended, latest) : latest, latest);
  });
}

}  // namespace weir
