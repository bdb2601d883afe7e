#include "quota/metered_calls.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

namespace weir {
namespace {

constexpr std::int64_t kSweepRowsPerCommit = 2000;
constexpr std::string_view kReservedColumns =
    "model, session, customer, customer_id, input, cap, granted_cap, admitted_at, expires_at";
constexpr int kExpiresAtColumn = 8;

Reserved read_reserved(const Rows& row) {
  const auto amount = [&](int column) {
    return row.is_null(column) ? std::nullopt : std::optional{row.integer(column)};
  };
  return {.model = std::string{row.text(0)},
          .session = std::string{row.text(1)},
          .customer = std::string{row.text(2)},
          .customer_id = row.integer(3),
          .input = amount(4),
          .cap = amount(5),
          .granted_cap = amount(6),
          .admitted_at = row.time(7),
          .expires_at = row.time(kExpiresAtColumn)};
}

// The keys and the request ids, as two of PostgreSQL's array literals.
std::pair<std::string, std::string> as_arrays(std::span<const CallName> names) {
  std::string keys = "{";
  std::string ids = "{";
  for (const auto& [key, id] : names) {
    absl::StrAppend(&keys, key, ",");
    absl::StrAppend(&ids, "\"", absl::StrReplaceAll(id, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\",");
  }
  keys.back() = ids.back() = '}';
  return {keys, ids};
}

}  // namespace

MeteredCalls::MeteredCalls(Store& store) : store_{store}, node_{store.node_id()} {
  if (store.is_shared()) store.observe(*this);
}

void MeteredCalls::after_begin(Database& /*db*/, const Head& /*head*/) {
  ++batch_;
  unrecorded_.clear();
}

std::optional<MeteredCalls::Record> MeteredCalls::find(Database& db, const CallName& name) {
  Rows row =
      db.query("SELECT sequence, released FROM metered_calls WHERE key_id = ? AND request_id = ?",
               name.first, name.second);
  if (!row.next()) return std::nullopt;
  return Record{row.integer(0), row.integer(1) != 0};
}

bool MeteredCalls::note(Database& db, const CallName& name, Record record, Time now) {
  const std::int64_t released = record.released ? 1 : 0;
  const auto found = unrecorded_.find(name);
  if (found == unrecorded_.end()) {
    return db.execute("INSERT INTO metered_calls VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                      name.first, name.second, record.sequence, released, now) == 1;
  }
  if (std::exchange(found->second.is_noted, true)) return false;
  db.new_row("metered_calls", name.first, name.second, record.sequence, released, now).next();
  return true;
}

void MeteredCalls::note_refund(Database& db, const CallName& name, Time now) {
  db.queue(
      "UPDATE metered_calls SET released = 1, noted_at = ? WHERE key_id = ? AND request_id = ?",
      now, name.first, name.second);
}

// In short steps by primary key, since an index by age would slow every settle.
Task<Result<>> MeteredCalls::forget_before(Time cutoff) {
  return store_.write_in_steps([this, cutoff, after = CallName{kNobody - 1, ""}](
                                   Transaction& transaction) mutable {
    Database& db = transaction.db;
    const CallName first = after;
    std::int64_t seen = 0;
    for (Rows rows = db.query("SELECT key_id, request_id FROM metered_calls WHERE (key_id, "
                              "request_id) > (?, ?) ORDER BY key_id, request_id LIMIT ?",
                              after.first, after.second, kSweepRowsPerCommit);
         rows.next(); ++seen) {
      after = {rows.integer(0), std::string{rows.text(1)}};
    }
    db.queue(
        "DELETE FROM metered_calls WHERE (key_id, request_id) > (?, ?) "
        "AND (key_id, request_id) <= (?, ?) AND noted_at < ?",
        first.first, first.second, after.first, after.second, cutoff);
    if (seen == kSweepRowsPerCommit) return true;
    if (store_.is_shared()) {
      db.queue(
          "DELETE FROM metered_holds WHERE admitted_at < ? AND node NOT IN (SELECT id FROM nodes)",
          cutoff);
    }
    return false;
  });
}

void MeteredCalls::look_ahead(Database& db, std::span<const CallName> names) {
  if (names.empty()) return;
  for (const CallName& name : names) unrecorded_[name] = {};
  const auto [keys, ids] = as_arrays(names);
  // With OFFSET, each name is one probe of an index, whatever the planner believes of the tables.
  static const std::string sql = fmt::format(
      "SELECT {}, call_key, call_id, sequence "
      "FROM unnest(?::bigint[], ?::text[]) AS names (call_key, call_id) "
      "LEFT JOIN LATERAL (SELECT sequence FROM metered_calls "
      "WHERE key_id = call_key AND request_id = call_id OFFSET 0) calls ON TRUE "
      "LEFT JOIN LATERAL (SELECT * FROM metered_holds "
      "WHERE key_id = call_key AND request_id = call_id OFFSET 0) holds ON TRUE "
      "WHERE sequence IS NOT NULL OR expires_at > 0 ORDER BY expires_at",
      kReservedColumns);
  for (Rows rows = db.query(sql, keys, ids); rows.next();) {
    Unrecorded& call =
        unrecorded_[CallName{rows.integer(kExpiresAtColumn + 1), rows.text(kExpiresAtColumn + 2)}];
    call.is_noted = !rows.is_null(kExpiresAtColumn + 3);
    if (!call.is_noted) call.reserved = read_reserved(rows);
  }
}

void MeteredCalls::reserve(Database& db, const CallName& name, const Reserved& reserved) {
  unrecorded_.erase(name);
  db.queue("DELETE FROM metered_holds WHERE key_id = ? AND request_id = ? AND node = ?", name.first,
           name.second, node_);
  db.queue("INSERT INTO metered_holds VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", name.first,
           name.second, node_, reserved.model, reserved.session, reserved.customer,
           reserved.customer_id, reserved.input, reserved.cap, reserved.granted_cap,
           reserved.admitted_at, reserved.expires_at);
}

std::optional<Reserved> MeteredCalls::reserved_elsewhere(Database& db, const CallName& name,
                                                         Time now) const {
  Rows row = db.query(fmt::format("SELECT {} FROM metered_holds JOIN nodes ON id = node WHERE "
                                  "key_id = ? AND request_id = ? AND node <> ? AND expires_at > ?",
                                  kReservedColumns),
                      name.first, name.second, node_, now);
  return row.next() ? std::optional{read_reserved(row)} : std::nullopt;
}

void MeteredCalls::renew(Database& db, const CallName& name, Time expires_at) {
  db.queue("UPDATE metered_holds SET expires_at = ? WHERE key_id = ? AND request_id = ?",
           expires_at, name.first, name.second);
}

std::optional<Reserved> MeteredCalls::end_reservation(Database& db, const CallName& name,
                                                      Time now) {
  std::optional<Reserved> reserved;
  if (const auto found = unrecorded_.find(name); found != unrecorded_.end()) {
    reserved = found->second.reserved;
  } else {
    Rows row = db.query(fmt::format("SELECT {} FROM metered_holds WHERE key_id = ? AND "
                                    "request_id = ? ORDER BY expires_at DESC",
                                    kReservedColumns),
                        name.first, name.second);
    if (row.next()) reserved = read_reserved(row);
  }
  if (!reserved) return std::nullopt;
  renew(db, name, kEpoch);
  return reserved->expires_at > now ? reserved : std::nullopt;
}

std::vector<CallName> MeteredCalls::take_ended(Database& db, Time now) const {
  Rows rows = db.query(
      "DELETE FROM metered_holds WHERE node = ? AND expires_at <= ? RETURNING key_id, request_id",
      node_, now);
  std::vector<CallName> ended;
  while (rows.next()) ended.emplace_back(rows.integer(0), rows.text(1));
  return ended;
}

}  // namespace weir
