#include "incidents/receipts.h"

#include <algorithm>

namespace weir::incidents {
namespace {

constexpr std::int64_t kReceiptsShown = 20;

CoversByOwner read_cover_rows(Rows rows) {
  CoversByOwner covers;
  while (rows.next()) read_covers(rows.text(1), covers[rows.integer(0)]);
  return covers;
}

Scope scope_among(const Owners& owners, OwnerId owner) {
  if (owner == owners.key) return Scope::key;
  if (owner == owners.user) return Scope::user;
  return owner == owners.team ? Scope::team : Scope::customer;
}

}  // namespace

ReceiptText::ReceiptText(const Award& award)
    : strategy{award.strategy},
      nothing{award.nothing},
      items{json_text(items_json(award.items))},
      covers{covers_text(award.covers)} {
  for (const Cover& cover : award.covers) covers_until = std::max(covers_until, cover.admitted.end);
}

void save_receipt(Database& db, std::int64_t incident, OwnerId owner, const ReceiptText& receipt,
                  Time now) {
  db.new_row("receipts", incident, owner, now, static_cast<std::int64_t>(receipt.strategy),
             static_cast<std::int64_t>(receipt.nothing), receipt.items, receipt.covers,
             receipt.covers_until)
      .next();
}

absl::flat_hash_map<OwnerId, bool> receipt_holders(Database& db, std::int64_t incident,
                                                   OwnerId first, OwnerId last) {
  Rows rows = db.query(
      "SELECT owner, nothing_because FROM receipts WHERE incident = ? AND owner BETWEEN ? AND ?",
      incident, first, last);
  absl::flat_hash_map<OwnerId, bool> holders;
  while (rows.next()) holders[rows.integer(0)] = rows.integer(1) == 0;
  return holders;
}

std::optional<Receipt> find_receipt(Database& db, std::int64_t incident, OwnerId owner) {
  Rows row = db.query(
      "SELECT strategy, nothing_because, items FROM receipts WHERE incident = ? AND owner = ?",
      incident, owner);
  if (!row.next()) return std::nullopt;
  return Receipt{static_cast<Strategy>(row.integer(0)), static_cast<Nothing>(row.integer(1)),
                 parse_json(row.text(2)).value().as_array()};
}

json::array receipts_json(Database& db, const Owners& owners) {
  Rows rows = db.query(
      "SELECT fields, owner, strategy, applied_at, items FROM receipts "
      "JOIN incidents ON number = incident WHERE owner IN (?,?,?,?) AND nothing_because = 0 "
      "ORDER BY applied_at DESC, incident DESC, owner LIMIT ?",
      owners.key, owners.user, owners.team, owners.customer, kReceiptsShown);
  json::array receipts;
  while (rows.next()) {
    const json::object incident = stored_object(rows.text(0));
    const json::value items = parse_json(rows.text(4)).value();
    receipts.push_back(json::object{{"incident", incident.at("id")},
                                    {"title", incident.at("title")},
                                    {"scope", name_of(scope_among(owners, rows.integer(1)))},
                                    {"strategy", name_of(static_cast<Strategy>(rows.integer(2)))},
                                    {"applied_at", format_time(rows.time(3))},
                                    {"summary", summary_of(items.as_array())},
                                    {"items", items}});
  }
  return receipts;
}

CoversByOwner covers_after(Database& db, Time time) {
  return read_cover_rows(
      db.query("SELECT owner, covers FROM receipts WHERE covers_until > ?", time));
}

CoversByOwner covers_of(Database& db, const Owners& owners, Time admitted) {
  return read_cover_rows(
      db.query("SELECT owner, covers FROM receipts WHERE owner IN (?,?,?,?) AND covers_until > ?",
               owners.key, owners.user, owners.team, owners.customer, admitted));
}

void save_reversal(Database& db, OwnerId owner, const Entry& entry) {
  const Totals booked = entry.totals();
  db.new_row("reversals", owner, entry.sequence, bucket_of(entry.id.time), entry.model,
             -booked.requests, -booked.input, -booked.cached, -booked.output, -booked.reasoning,
             -booked.cost)
      .next();
}

void for_each_reversal(Database& db, std::pair<OwnerId, OwnerId> first_and_last, Window span,
                       absl::FunctionRef<void(OwnerId, const Rollup&)> visit) {
  Rows rows =
      db.query("SELECT * FROM reversals WHERE owner BETWEEN ? AND ? AND bucket >= ? AND bucket < ?",
               first_and_last.first, first_and_last.second, span.start, span.end);
  while (rows.next()) {
    int column = 4;
    const auto number = [&] { return rows.integer(column++); };
    visit(rows.integer(0),
          {.bucket = rows.time(2),
           .model = std::string{rows.text(3)},
           .totals = {number(), number(), number(), number(), number(), number()}});
  }
}

}  // namespace weir::incidents
