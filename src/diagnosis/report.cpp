#include "diagnosis/report.h"

#include <fmt/core.h>

#include "diagnosis/breakdown_rows.h"

namespace weir {
namespace {

// The last entry that each bucket's row holds.
using StoredThrough = absl::flat_hash_map<std::int64_t, std::int64_t>;

std::int64_t stored_through(const StoredThrough& stored, Time time) {
  const auto found = stored.find(bucket_of(time).time_since_epoch().count());
  return found == stored.end() ? 0 : found->second;
}

bool is_owner(const Subject& subject) {
  return subject.plan.empty() && subject.scope != Scope::gateway;
}

// Runs `select`, which ends in AND or WHERE, over the question's rows of a table that is laid out
// like entries. `before` are the values of its own parameters.
template <typename... Values>
Rows select_for(Database& db, const Question& question, std::string_view select,
                std::string_view suffix, const Values&... before) {
  const Subject& subject = question.subject;
  std::string whose = subject.plan.empty() ? "" : "AND plan = ?";
  if (is_owner(subject)) whose = fmt::format("AND {}_id = ?", name_of(subject.scope));
  Rows rows =
      db.query(fmt::format("{} admitted_at >= ? AND admitted_at < ? {} {}", select, whose, suffix),
               before..., question.from, question.to);
  if (is_owner(subject)) rows.bind(subject.owner);
  if (!subject.plan.empty()) rows.bind(std::string_view{subject.plan});
  return rows;
}

StoredThrough add_stored(Database& db, const Question& question, Breakdown& sum) {
  StoredThrough stored;
  Rows rows = db.query(
      "SELECT bucket, through, sums FROM breakdowns "
      "WHERE subject = ? AND bucket >= ? AND bucket < ? ORDER BY bucket",
      question.subject.id(), question.from, question.to);
  while (rows.next()) {
    stored[rows.integer(0)] = rows.integer(1);
    sum.add_encoded(rows.text(2));
  }
  return stored;
}

void add_pending(Database& db, const Question& question, const StoredThrough& stored,
                 Explanation& explanation) {
  Rows rows = select_for(db, question,
                         "SELECT sequence, admitted_at, requests, input + output, cost, outcome "
                         "FROM entries WHERE sequence > ? AND",
                         "", explanation.classified_through);
  Figures& figures = explanation.breakdown.figures;
  while (rows.next()) {
    if (rows.integer(0) <= stored_through(stored, rows.time(1))) continue;
    const auto outcome = static_cast<Outcome>(rows.integer(5));
    if (!is_owner(question.subject) && !counts_beyond_owners(outcome)) continue;
    const Amount amount{rows.integer(2), rows.integer(3), rows.integer(4)};
    figures[Figure::total] += amount;
    figures[Figure::pending] += amount;
    explanation.last_pending = std::max(explanation.last_pending, rows.integer(0));
  }
}

// They are in the ledger as ordinary use until they are corrected, or their calls are refunded.
void add_overcharges(Database& db, const Question& question, Breakdown& sum) {
  Rows rows = select_for(db, question,
                         "SELECT key_id, session, count(*), sum(input + output), sum(cost) "
                         "FROM overcharges o WHERE NOT EXISTS (SELECT 1 FROM entries e WHERE "
                         "e.amends > 0 AND e.amends = o.sequence AND e.outcome = ?) AND",
                         "GROUP BY key_id, session", static_cast<std::int64_t>(Outcome::refund));
  while (rows.next()) {
    Figures found;
    found[Figure::uncorrected] = {rows.integer(2), rows.integer(3), rows.integer(4)};
    found[Figure::ordinary] = {0, -rows.integer(3), -rows.integer(4)};
    sum.figures += found;
    if (!rows.text(1).empty()) sum.add_session({rows.integer(0), std::string{rows.text(1)}}, found);
  }
}

}  // namespace

Explanation read_explanation(Database& db, const Question& question,
                             const Follower::Unstored& unstored) {
  Explanation explanation{.classified_through =
                              std::max(unstored.through, BreakdownProgress::read(db).done_through)};
  const StoredThrough stored = add_stored(db, question, explanation.breakdown);
  for (const auto& [bucket, through, breakdown] : unstored.parts) {
    if (stored_through(stored, bucket) < through) explanation.breakdown += breakdown;
  }
  add_pending(db, question, stored, explanation);
  add_overcharges(db, question, explanation.breakdown);
  return explanation;
}

}  // namespace weir
