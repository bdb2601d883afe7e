#include "reconcile/corrections.h"

#include <fmt/core.h>

#include "quota/bookkeeper.h"
#include "reconcile/correcting_entry.h"
#include "reconcile/run.h"

namespace weir::reconcile {
namespace {

Amount amount_due(const Due& due) { return {due.usage.input, due.usage.output, due.cost}; }

void note_overcharge(Database& db, const Entry& call, Flaw flaw, const Amount& excess) {
  const Owners& owners = call.owners;
  db.queue(
      "INSERT INTO overcharges VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?) ON CONFLICT (sequence) DO UPDATE "
      "SET kind = excluded.kind, input = excluded.input, output = excluded.output, "
      "cost = excluded.cost",
      call.sequence, call.id.time, owners.key, owners.user, owners.team, owners.customer, call.plan,
      call.session, call.model, name_of(flaw), excess.input, excess.output, excess.cost);
}

void forget_overcharge(Database& db, std::int64_t sequence) {
  db.queue("DELETE FROM overcharges WHERE sequence = ?", sequence);
}

// Another run, on any node, or a release may have come between the reading and the writing.
bool was_amended_since(Database& db, const Charge& charge) {
  Rows row =
      db.query("SELECT count(*) FROM entries WHERE amends > 0 AND amends = ?", charge.net.sequence);
  return row.next() && row.integer(0) != charge.amendments;
}

}  // namespace

Task<> Corrections::load(Span span) {
  const auto read = [&](Database& db) {
    Rows rows =
        db.query("SELECT sequence FROM overcharges WHERE admitted_at >= ? AND admitted_at < ?",
                 span.from, span.to);
    while (rows.next()) noted_.insert(rows.integer(0));
  };
  co_await run_.read(read);
}

void Corrections::propose(const Charge& charge, Due due, Finding finding) {
  finding.expected = amount_due(due);
  run_.report.add(finding);
  if (!finding.bookable) return;
  const bool is_undercharge = (finding.expected - finding.charged).is_positive();
  const bool is_wanted = is_undercharge ? run_.options.undercharges : run_.options.apply;
  if (is_wanted || (!is_undercharge && run_.report.source != Source::reprice)) {
    std::string reason = fmt::format("{}: {}", name_of(finding.flaw), finding.message);
    proposals_.push_back({charge, std::move(due), finding.flaw, std::move(reason), is_wanted});
  } else if (is_undercharge) {
    acquit(charge);
  }
}

void Corrections::acquit(const Charge& charge) {
  if (noted_.erase(charge.net.sequence) > 0) acquitted_.push_back(charge.net.sequence);
}

Task<> Corrections::flush() {
  const auto forget = [&](Transaction& transaction, std::size_t index) {
    forget_overcharge(transaction.db, acquitted_[index]);
  };
  co_await run_.write_each(acquitted_.size(), forget);
  acquitted_.clear();

  const auto carry_out = [&](Transaction& transaction, std::size_t index) {
    const Proposal& proposal = proposals_[index];
    if (was_amended_since(transaction.db, proposal.charge)) return;
    const Entry& call = proposal.charge.net;
    if (proposal.is_wanted) {
      book(transaction, proposal);
    } else {
      note_overcharge(transaction.db, call, proposal.flaw,
                      Amount::of(call) - amount_due(proposal.due));
    }
  };
  co_await run_.write_each(proposals_.size(), carry_out);
  proposals_.clear();
}

void Corrections::book(Transaction& transaction, const Proposal& proposal) {
  const Books& books = run_.books;
  const Entry& call = proposal.charge.net;
  // The call's owners are put right, though its key may have moved since.
  Hold hold{books.bookkeeper, books.accounts.parties_of(call.owners, books.clock.now()), call.model,
            call.session};
  Entry correction = correcting_entry(call, proposal.due, hold.parties, books.accounts);
  correction.reason = fmt::format("{} ({})", valid_utf8(proposal.reason), run_.report.id);
  books.bookkeeper.charge(transaction, hold, correction);
  forget_overcharge(transaction.db, call.sequence);
  transaction.on_commit([&booked = run_.report.booked, amount = Amount::of(correction)] {
    booked.add(amount.tokens(), amount.cost);
  });
}

}  // namespace weir::reconcile
