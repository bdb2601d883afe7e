#include "incidents/payout.h"

#include <fmt/core.h>

#include "accounts/grants.h"
#include "accounts/plan_changes.h"

namespace weir::incidents {
namespace {

Owners alone(OwnerId id, Scope scope) {
  const auto as = [&](Scope wanted) { return scope == wanted ? id : kNobody; };
  return {as(Scope::key), as(Scope::user), as(Scope::team), as(Scope::customer)};
}

// The opposite of the piece, for this owner and no other.
Entry reverse_of(const Piece& piece, const Affected& owner, const Directory& directory,
                 std::string reason) {
  const Totals& totals = piece.totals;
  Entry entry = Entry{.id = {piece.first},
                      .owners = alone(owner.id, owner.facts.scope),
                      .plan = owner.facts.terms->plan,
                      .model = *piece.model,
                      .requests = totals.requests,
                      .usage = {.input = totals.input,
                                .cached = totals.cached,
                                .output = totals.output,
                                .reasoning = totals.reasoning},
                      .cost = totals.cost,
                      .grants = piece.paid,
                      .reason = std::move(reason)}
                    .refund();
  entry.outcome = Outcome::compensation;
  if (totals.discount != 0) entry.discounts.push_back({owner.id, -totals.discount});
  if (owner.facts.scope == Scope::customer) entry.customer = directory.name_of(owner.id);
  return entry;
}

void book_reverse(Transaction& transaction, Bookkeeper& bookkeeper, Directory& directory,
                  OwnerId owner, Entry& entry, Time now) {
  Hold hold{bookkeeper, directory.parties_of(entry.owners, now), entry.model};
  bookkeeper.charge(transaction, hold, entry);
  save_reversal(transaction.db, owner, entry);
}

// Random at the end, so that no operator has used it and the index still grows in order.
std::string gift_id(const Incident& incident, OwnerId owner) {
  return fmt::format("{}:{}:{:016x}", incident.id, owner, random_number());
}

// It cannot be refused: the id is new, and the change names no plan and no date.
void extend_subscription(Editor& editor, OwnerId owner, const std::string& id, std::int64_t days) {
  const json::object change{{"id", id}, {"extend_by", fmt::format("{}d", days)}};
  Fields fields{change};
  change_plan(editor, record_by_id(editor.db, owner), change, fields).value();
}

}  // namespace

Payout::Payout(const Incident& incident, const Directory& directory, const Affected& owner,
               const Award& award, Time now)
    : worth{award.worth()}, receipt{award} {
  reversals.reserve(award.reversals.size());
  for (const Piece& piece : award.reversals) {
    reversals.push_back(reverse_of(piece, owner, directory, incident.reason()));
  }
  for (const AwardItem& item : award.items) {
    if (item.kind == AwardItem::Kind::extension) extension_days = item.amount;
    if (item.kind != AwardItem::Kind::grant) continue;
    const Grant grant{.unit = item.unit,
                      .per = item.per,
                      .amount = item.amount,
                      .starts = now,
                      .expires = item.expires,
                      .models = item.models};
    grants.push_back(draft_grant(owner.id, gift_id(incident, owner.id), grant, incident.reason()));
  }
}

void Payout::pay(Editor& editor, Bookkeeper& bookkeeper, const Incident& incident,
                 const Affected& owner) {
  for (Entry& entry : reversals) {
    book_reverse(editor.transaction, bookkeeper, editor.directory, owner.id, entry, editor.now);
  }
  for (Record& grant : grants) issue_grant(editor, std::move(grant));
  if (extension_days > 0) {
    extend_subscription(editor, owner.id, gift_id(incident, owner.id), extension_days);
  }
  save_receipt(editor.db, incident.number, owner.id, receipt, editor.now);
}

void offset_amendment(Transaction& transaction, Bookkeeper& bookkeeper, Directory& directory,
                      const Entry& amendment, absl::FunctionRef<void()> book, Time now) {
  const CoversByOwner covered = covers_of(transaction.db, amendment.owners, amendment.id.time);
  const auto cancel = [&](bool negative_side) {
    for (const auto& [id, covers] : covered) {
      const Parts parts = covered_parts(covers, amendment);
      std::optional<OwnerFacts> facts = directory.facts_of(id, now);
      if (parts == 0 || !facts) continue;
      Piece positive{.model = &amendment.model,
                     .first = amendment.id.time,
                     .totals = only(parts, totals_for(id, amendment)),
                     .paid = payments_from(facts->terms->grants, parts, amendment)};
      const Piece negative = take_negative(positive);
      const Piece& piece = negative_side ? negative : positive;
      if (piece.totals == Totals{} && piece.paid.empty()) continue;
      Entry offset =
          reverse_of(piece, {.id = id, .facts = std::move(*facts)}, directory,
                     fmt::format("offsets a {} of a compensated call", name_of(amendment.outcome)));
      book_reverse(transaction, bookkeeper, directory, id, offset, now);
    }
  };
  // A counter stops at 0, so what raises it comes first.
  cancel(true);
  book();
  cancel(false);
}

}  // namespace weir::incidents
