#include "incidents/use_reader.h"

#include <algorithm>

#include "incidents/charges.h"
#include "ledger/entry_rows.h"
#include "storage/store.h"

namespace weir::incidents {
namespace {

constexpr std::size_t kOwnersPerQuery = 64;

struct RolledUp : Watermark {
  static RolledUp read(Database& db) {
    Rows row = db.query("SELECT done_through, writing_through, next_owner FROM rollup_watermark");
    row.next();
    return {{row.integer(0), row.integer(1), row.integer(2)}};
  }
  [[nodiscard]] std::int64_t through(OwnerId owner) const {
    return owner < next_owner ? writing_through : done_through;
  }
};

// Whole rows would take twice as long.
void scan_charges(Database& db, std::int64_t first, std::int64_t last, Window admitted,
                  absl::FunctionRef<void(const Entry&)> visit) {
  Rows rows = db.query(
      "SELECT sequence, admitted_at, key_id, user_id, team_id, customer_id, outcome, requests, "
      "input, cached, output, reasoning, cost, amends, plan, model, grants, discounts FROM entries "
      "WHERE sequence BETWEEN ? AND ? AND admitted_at >= ? AND admitted_at < ? ORDER BY sequence",
      first, last, admitted.start, admitted.end);
  for (Entry entry; rows.next(); visit(entry)) {
    int column = 0;
    const auto number = [&] { return rows.integer(column++); };
    entry.sequence = number();
    entry.id.time = Time{Micros{number()}};
    entry.owners = {number(), number(), number(), number()};
    entry.outcome = static_cast<Outcome>(number());
    for (std::int64_t* field :
         {&entry.requests, &entry.usage.input, &entry.usage.cached, &entry.usage.output,
          &entry.usage.reasoning, &entry.cost, &entry.amends}) {
      *field = number();
    }
    entry.plan = rows.text(column++);
    entry.model = rows.text(column++);
    entry.grants = read_payments(rows.text(column++));
    entry.discounts = read_discounts(rows.text(column));
  }
}

std::string owners_rollups_sql() {
  std::string sql =
      "SELECT owner, model, bucket, last_admission, requests, input, cached, output, reasoning, "
      "cost, paid, discount FROM rollups WHERE bucket >= ? AND bucket < ? AND owner IN (?";
  for (std::size_t i = 1; i < kOwnersPerQuery; ++i) sql += ",?";
  return sql + ")";
}

void read_stored_use(Database& db, std::span<const OwnerId> owners, const WantedUse& wanted,
                     absl::FunctionRef<void(const UseRow&)> visit) {
  Window hull{kNever, kEpoch};
  Window common{kEpoch, kNever};
  for (const OwnerId owner : owners) {
    const Window& span = wanted.at(owner);
    hull = {std::min(hull.start, span.start), std::max(hull.end, span.end)};
    common = {std::max(common.start, span.start), std::min(common.end, span.end)};
  }
  static const std::string sql = owners_rollups_sql();
  Rows rows = db.query(sql, hull.start, hull.end);
  for (std::size_t i = 0; i < kOwnersPerQuery; ++i) rows.bind(owners[i % owners.size()]);
  while (rows.next()) {
    int column = 4;
    const auto number = [&] { return rows.integer(column++); };
    const UseRow row{
        rows.integer(0),
        rows.text(1),
        rows.time(2),
        rows.time(3),
        {number(), number(), number(), number(), number(), number(), number(), number()}};
    if (common.contains(row.bucket) || wanted.at(row.owner).contains(row.bucket)) visit(row);
  }
}

}  // namespace

void read_use(Database& db, const WantedUse& wanted, ReadProgress& progress,
              absl::FunctionRef<void(const UseRow&)> visit) {
  if (wanted.empty()) return;
  progress.begin("reading the owners' use", std::ssize(wanted));
  std::vector<OwnerId> owners;
  for (const auto& [owner, span] : wanted) owners.push_back(owner);
  std::ranges::sort(owners);
  for (std::span<const OwnerId> rest = owners; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), kOwnersPerQuery);
    read_stored_use(db, rest.first(count), wanted, visit);
    rest = rest.subspan(count);
    progress.advance(static_cast<std::int64_t>(count));
  }
  const RolledUp rolled_up = RolledUp::read(db);
  for_each_charge_after(db, rolled_up.done_through, [&](const Entry& entry) {
    read_use(entry, wanted, [&](const UseRow& row) {
      if (entry.sequence > rolled_up.through(row.owner)) visit(row);
    });
  });
}

void read_use(const Entry& entry, const WantedUse& wanted,
              absl::FunctionRef<void(const UseRow&)> visit) {
  const Time bucket = bucket_of(entry.id.time);
  const auto offer = [&](OwnerId owner, const Totals& totals) {
    const auto span = wanted.find(owner);
    if (span != wanted.end() && span->second.contains(bucket)) {
      visit({owner, entry.model, bucket, entry.id.time, totals});
    }
  };
  for (const OwnerId owner : narrowest_first(entry.owners)) offer(owner, totals_for(owner, entry));
  for (const auto& [grant, amount] : entry.grants) offer(grant, {.paid = amount});
}

void for_each_charge_in(Database& db, Window range, ReadProgress& progress,
                        absl::FunctionRef<void(const Entry&)> visit) {
  const auto scan = [&](std::string_view stage, std::int64_t first, std::int64_t last) {
    progress.begin(stage, last - first + 1);
    scan_charges(db, first, last, range, [&](const Entry& entry) {
      progress.reach(entry.sequence - first);
      if (entry.outcome != Outcome::compensation) visit(entry);
    });
  };
  Rows stretch = db.query(
      "SELECT min(first_sequence), max(last_sequence) FROM rollups "
      "WHERE owner = ? AND bucket >= ? AND bucket < ?",
      kGateway, bucket_of(range.start), range.end);
  if (stretch.next() && !stretch.is_null(0)) {
    scan("reading the ledger", stretch.integer(0), stretch.integer(1));
  }
  scan("reading the latest entries", RolledUp::read(db).through(kGateway) + 1,
       last_sequence_in(db));
}

void for_each_charge_after(Database& db, std::int64_t sequence,
                           absl::FunctionRef<void(const Entry&)> visit) {
  scan_charges(db, sequence + 1, kAmountMax, {Time::min(), Time::max()}, visit);
}

// Retention may have left no entry.
std::int64_t last_sequence_in(Database& db) {
  Rows row = db.query("SELECT coalesce(max(sequence), 0) FROM entries");
  row.next();
  return std::max(row.integer(0), RolledUp::read(db).done_through);
}

}  // namespace weir::incidents
