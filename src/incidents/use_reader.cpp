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
  for (const OwnerId owner : owners) {
    const Window& span = wanted.at(owner);
    hull = {std::min(hull.start, span.start), std::max(hull.end, span.end)};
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
    if (wanted.at(row.owner).contains(row.bucket)) visit(row);
  }
}

}  // namespace

void read_use(Database& db, const WantedUse& wanted, absl::FunctionRef<void(const UseRow&)> visit) {
  if (wanted.empty()) return;
  std::vector<OwnerId> owners;
  for (const auto& [owner, span] : wanted) owners.push_back(owner);
  std::ranges::sort(owners);
  for (std::span<const OwnerId> rest = owners; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), kOwnersPerQuery);
    read_stored_use(db, rest.first(count), wanted, visit);
    rest = rest.subspan(count);
  }
  const RolledUp rolled_up = RolledUp::read(db);
  for_each_entry_after(db, rolled_up.done_through, [&](const Entry& entry) {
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

void for_each_entry_in(Database& db, Window range, absl::FunctionRef<void(const Entry&)> visit) {
  const auto scan = [&](std::int64_t first, std::int64_t last) {
    Rows rows = db.query(
        "SELECT * FROM entries WHERE sequence BETWEEN ? AND ? AND admitted_at >= ? AND "
        "admitted_at < ? AND outcome <> ? ORDER BY sequence",
        first, last, range.start, range.end, static_cast<std::int64_t>(Outcome::compensation));
    while (rows.next()) visit(read_entry(rows));
  };
  Rows stretch = db.query(
      "SELECT min(first_sequence), max(last_sequence) FROM rollups "
      "WHERE owner = ? AND bucket >= ? AND bucket < ?",
      kGateway, bucket_of(range.start), range.end);
  if (stretch.next() && !stretch.is_null(0)) scan(stretch.integer(0), stretch.integer(1));
  scan(RolledUp::read(db).through(kGateway) + 1, kAmountMax);
}

// Retention may have left no entry.
std::int64_t last_sequence_in(Database& db) {
  Rows row = db.query("SELECT coalesce(max(sequence), 0) FROM entries");
  row.next();
  return std::max(row.integer(0), RolledUp::read(db).done_through);
}

}  // namespace weir::incidents
