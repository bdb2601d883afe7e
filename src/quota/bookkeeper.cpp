#include "quota/bookkeeper.h"

#include <algorithm>

#include "ledger/entry_rows.h"
#include "quota/claims.h"
#include "quota/demand.h"
#include "quota/grant_split.h"
#include "quota/rebuild.h"
#include "quota/standing.h"

namespace weir {
namespace {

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

void set_discounts(std::span<Claim> claims, const Parties& parties, const Entry& entry) {
  for (Claim& claim : claims) {
    if (counts_input(claim) && claim.limit->unit != Unit::usd) {
      claim.discount = entry.discount_for(parties.all[claim.party].id);
    }
  }
}

// The refund of a charge that was made before sessions had a quota.
bool misses_tally(const Claim& claim, const Entry& entry) {
  return claim.limit->per_session && claim.cell.from_ledger &&
         std::ranges::find(entry.tallies, claim.cell.id.owner, &SessionTally::id) ==
             entry.tallies.end();
}

// Only calls and their refunds move rates, and compensation leaves the gateway's own quotas alone.
bool reaches(const Entry& entry, const Claim& claim) {
  if (entry.outcome == Outcome::compensation && claim.cell.id.owner == kGateway) return false;
  return claim.cell.from_ledger || entry.outcome <= Outcome::refund;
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

// A soft or shadow rate that left the call out of its hold leaves it out of its level too.
void skip_rates_left_out(std::span<Claim> claims, std::span<const Claim> as_admitted) {
  for (const Claim& admitted : as_admitted) {
    if (admitted.taken) continue;
    for (Claim& claim : claims) {
      if (claim.cell.id == admitted.cell.id) claim.charge = 0;
    }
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
  restore_rates(ledger.store().startup_database());
  ledger.store().observe(*this);
}

void Bookkeeper::charge(Transaction& transaction, Hold& hold, Entry& entry) {
  const Time now = clock_.now();
  const Time admitted = entry.id.time;
  if (hold.session != entry.session) {
    hold.session = entry.session;
    hold.parties.valid_until = kEpoch;
  }
  // A limit added since admission has read the ledger without this call, so it must hear of it.
  const bool claims_stand = !renew_parties(hold, now) && hold.admitted && hold.id.time == admitted;
  Claims outdated;
  if (!claims_stand) {
    outdated = std::exchange(hold.claims, claims_for(hold.parties, hold.model, admitted));
  }

  if (is_call(entry.outcome)) note_terms(entry, hold.parties);
  set_discounts(hold.claims, hold.parties, entry);
  if (is_call(entry.outcome) && has_grants(hold.claims)) {
    split_charge(transaction.db, hold, entry, now);
  }
  ledger_.append(transaction, entry);

  set_charges(hold.claims, entry, hold.admitted);
  if (hold.admitted) skip_rates_left_out(hold.claims, claims_stand ? hold.claims : outdated);
  const Time ended = hold.admitted && hold.id.time == admitted ? now : admitted + entry.duration;
  counters_.settle(hold.claims, ended, now);
  if (claims_stand) {
    lines_.notify(hold.claims);
  } else if (!outdated.empty()) {
    release(outdated);  // Only now, so that the room is never free of both hold and charge.
    counters_.peek(hold.claims, now);
  }
  if (entry.outcome == Outcome::compensation) return;
  learn_levels(transaction.db, hold.claims, hold.parties);
  report_progress(transaction, hold, now);
}

bool Bookkeeper::renew_parties(Hold& hold, Time now) const {
  if (hold.parties.revision == accounts_.revision() && now < hold.parties.valid_until) return false;
  hold.parties = accounts_.parties_of(hold.parties.owners, now);
  hold.parties.join_session(hold.session);
  return true;
}

void Bookkeeper::split_charge(Database& db, Hold& hold, Entry& entry, Time now) {
  counters_.peek(hold.claims, now);
  learn_levels(db, hold.claims, hold.parties);
  for (Claim& claim : hold.claims) {
    if (claim.reading.known) continue;  // Else its window has closed.
    const Party& party = hold.parties.all[claim.party];
    claim.reading =
        rebuild_level(claim, party, ledger_, db, entry.id.time).read(claim.cell, entry.id.time);
  }
  entry.grants = split_among_grants(hold.claims, entry.totals(), entry.id.time,
                                    hold.admitted ? now : entry.id.time);
}

void Bookkeeper::learn_levels(Database& db, std::span<Claim> claims, const Parties& parties) {
  for (Claim& claim : claims) {
    if (claim.reading.known) continue;
    const Time now = clock_.now();
    const bool is_window = claim.cell.kind == Cell::Kind::window;
    if (is_window && claim.cell.until <= now) continue;
    counters_.peek({&claim, 1}, now);  // Another call may have asked just before.
    if (claim.reading.known) continue;
    const Time within = is_window ? claim.cell.until - Micros{1} : now;
    counters_.set_level(claim, rebuild_level(claim, parties.all[claim.party], ledger_, db, within),
                        now);
  }
}

void Bookkeeper::report_progress(Transaction& transaction, const Hold& hold, Time now) {
  for (const Claim& claim : hold.claims) {
    if (claim.role != Claim::Role::limit || !claim.cell.from_ledger || claim.charge <= 0 ||
        claim.cell.until <= now) {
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
  const Time now = clock_.now();
  counters_.settle(hold.claims, now, now);
  lines_.notify(hold.claims);
  hold.admitted = false;
}

// Rollups are too coarse for rates, so their levels are saved whenever the ledger's tail is cut.
bool Bookkeeper::before_commit(Transaction& transaction) {
  if (ledger_.rolled_up_through() > checkpoint_sequence_) {
    checkpoint_sequence_ = ledger_.last_sequence();
    const Time now = clock_.now();
    transaction.db.execute("UPDATE rate_checkpoint SET sequence = ?, taken_at = ?, cells = ?",
                           checkpoint_sequence_, now, Blob{counters_.checkpoint(now)});
  }
  return false;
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
    Parties parties = accounts_.parties_of(entry.owners, now);
    parties.join_session(entry.session);
    Claims rates = claims_for(parties, entry.model, entry.id.time);
    rates.erase(std::remove_if(rates.begin(), rates.end(),
                               [](const Claim& claim) { return claim.cell.from_ledger; }),
                rates.end());
    const bool was_held = !entry.deployment.empty() || entry.duration > Micros{0};
    set_discounts(rates, parties, entry);
    set_charges(rates, entry, was_held && entry.id.time < taken_at);
    const Time ended = entry.id.time + entry.duration;
    latest = std::min(now, std::max(latest, ended));
    // A proxied call was charged as it was written; one that was reported may have been late.
    counters_.settle(rates, entry.deployment.empty() ? std::min(ended, latest) : latest, latest);
  });
}

}  // namespace weir
