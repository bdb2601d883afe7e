#include "accounts/record.h"

#include <fmt/core.h>

#include <array>

#include "accounts/field_rules.h"
#include "core/crypto.h"

namespace weir {
namespace {

constexpr std::string_view kEssentialColumns =
    "id, kind, name, home, user_id, team_id, budget_id, expires_at, blocked, deleted, settings, "
    "subscription, revision";
enum Column : std::uint8_t {
  kSettings = 10,
  kSubscription,
  kRevision,
  kDetails,
  kImplicit,
  kCreatedAt,
  kCreatedBy,
  kUpdatedAt,
  kUpdatedBy
};

std::string select_records(std::string_view where) {
  return fmt::format(
      "SELECT {}, details, implicit, created_at, created_by, updated_at, updated_by FROM accounts "
      "WHERE {}",
      kEssentialColumns, where);
}

RecordHead read_head(const Rows& row) {
  const auto owner = [&](int column) {
    return row.is_null(column) ? kNobody : row.integer(column);
  };
  return {.id = row.integer(0),
          .kind = static_cast<Kind>(row.integer(1)),
          .name = std::string{row.text(2)},
          .home = row.integer(3),
          .user = owner(4),
          .team = owner(5),
          .budget = owner(6),
          .expires = row.time(7),
          .blocked = row.integer(8) != 0,
          .deleted = row.integer(9) != 0};
}

Essentials read_essential_columns(const Rows& row) {
  return {read_head(row), std::string{row.text(kSettings)}, std::string{row.text(kSubscription)},
          row.integer(kRevision)};
}

Record read_record(const Rows& row) {
  Record record{read_head(row)};
  for (const int column : {kSettings, kSubscription, kDetails}) {
    for (auto& member : stored_object(row.text(column))) {
      record.fields[member.key()] = std::move(member.value());
    }
  }
  record.implicit = row.integer(kImplicit) != 0;
  record.created_at = row.time(kCreatedAt);
  record.created_by = row.text(kCreatedBy);
  record.updated_at = row.time(kUpdatedAt);
  record.updated_by = row.text(kUpdatedBy);
  return record;
}

std::string stored_text(const Record& record, Place place) {
  json::object part = fields_in(record.kind, record.fields, place);
  return part.empty() ? "" : json_text(std::move(part));
}

// The name is left out, since a mistyped key is still nearly a secret.
Error no_such(Kind kind, std::string_view name) {
  return {Cause::not_found, kind == Kind::key
                                ? "There is no such key"
                                : fmt::format("There is no {} named '{}'", name_of(kind), name)};
}

// Only the tests in use are in the SQL, so that the right index is chosen.
class Filter {
 public:
  explicit Filter(const RecordSearch& search) : alias_{search.alias} {
    numbers_ = {number_of(search.kind), search.deleted ? 1 : 0};
    add("id = ?", search.id);
    add("user_id = ?", search.user);
    add("team_id = ?", search.team);
    add("home > 0 AND home = ?", search.home);
    add("id IN (SELECT m.team_id FROM team_members m WHERE m.user_id = ?)", search.with_member);
    if (search.expires_after)
      add("expires_at > ?", search.expires_after->time_since_epoch().count());
    if (!alias_.empty()) sql += " AND alias = ?";
  }

  void bind(Rows& rows) const {
    for (const std::int64_t number : numbers_) rows.bind(number);
    if (!alias_.empty()) rows.bind(alias_);
  }

  std::string sql = "kind = ? AND deleted = ?";

 private:
  void add(std::string_view test, std::optional<std::int64_t> number) {
    if (!number) return;
    sql.append(" AND ").append(test);
    numbers_.push_back(*number);
  }

  std::vector<std::int64_t> numbers_;
  std::string_view alias_;
};

}  // namespace

std::string_view name_of(Kind kind) {
  constexpr std::array<std::string_view, 8> kNames{"key",    "user", "team",  "customer",
                                                   "budget", "plan", "grant", "block"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view name_field(Kind kind) {
  constexpr std::array<std::string_view, 8> kFields{"key",       "user_id", "team_id", "user_id",
                                                    "budget_id", "name",    "id",      "user_id"};
  return kFields.at(static_cast<std::size_t>(kind));
}

std::string_view alias_field(Kind kind) {
  if (kind == Kind::key) return "key_alias";
  return kind == Kind::user ? "user_email" : "";
}

std::string key_hash(std::string_view secret_or_hash) {
  const bool is_hash = secret_or_hash.size() == 2 * sizeof(Digest) &&
                       secret_or_hash.find_first_not_of("0123456789abcdef") == std::string::npos;
  return is_hash ? std::string{secret_or_hash} : to_hex(bytes_of(sha256(secret_or_hash)));
}

OwnerId next_record_id(Database& db) {
  Rows rows = db.query("SELECT coalesce(max(id), 0) + 1 FROM accounts");
  rows.next();
  return rows.integer(0);
}

std::int64_t next_revision(Database& db) {
  Rows rows = db.query("SELECT coalesce(max(revision), 0) + 1 FROM accounts");
  rows.next();
  return rows.integer(0);
}

Essentials save_record(Database& db, const Record& record, std::int64_t revision) {
  Essentials essentials{record, stored_text(record, Place::settings),
                        stored_text(record, Place::subscription), revision};
  const auto owner = [](OwnerId id) { return id == kNobody ? std::nullopt : std::optional{id}; };
  const auto flag = [](bool set) -> std::int64_t { return set ? 1 : 0; };
  const std::string_view alias = text_in(record.fields, alias_field(record.kind));
  if (!record.is_new) db.queue("DELETE FROM accounts WHERE id = ?", record.id);
  db.new_row("accounts", record.id, number_of(record.kind), record.name, record.home,
             owner(record.user), owner(record.team), owner(record.budget), record.expires,
             flag(record.blocked), flag(record.deleted), essentials.settings,
             essentials.subscription, stored_text(record, Place::details),
             alias.empty() ? std::nullopt : std::optional{alias}, flag(record.implicit),
             record.created_at, record.created_by, record.updated_at, record.updated_by, revision)
      .next();
  return essentials;
}

void read_essentials(Database& db, const std::function<void(Essentials)>& take) {
  for (const std::string_view test : {"kind IN (?, ?)", "kind NOT IN (?, ?) ORDER BY id"}) {
    Rows rows = db.query(fmt::format("SELECT {} FROM accounts WHERE {}", kEssentialColumns, test),
                         number_of(Kind::plan), number_of(Kind::budget));
    while (rows.next()) take(read_essential_columns(rows));
  }
}

std::vector<Essentials> essentials_changed_after(Database& db, std::int64_t revision) {
  Rows rows = db.query(fmt::format("SELECT {} FROM accounts WHERE revision > ?", kEssentialColumns),
                       revision);
  std::vector<Essentials> records;
  while (rows.next()) records.push_back(read_essential_columns(rows));
  return records;
}

Record record_by_id(Database& db, OwnerId id) {
  Rows rows = db.query(select_records("id = ?"), id);
  if (!rows.next()) throw StorageError{fmt::format("account {} is missing", id)};
  return read_record(rows);
}

std::optional<Record> find_record(Database& db, Kind kind, std::string_view name, OwnerId home) {
  Rows rows =
      db.query(select_records("kind = ? AND name = ? AND home = ?"), number_of(kind), name, home);
  if (!rows.next()) return std::nullopt;
  return read_record(rows);
}

std::vector<Record> records_named(Database& db, Kind kind, std::string_view name) {
  Rows rows = db.query(select_records("kind = ? AND name = ?"), number_of(kind), name);
  std::vector<Record> records;
  while (rows.next()) records.push_back(read_record(rows));
  return records;
}

Result<Record> live_record(Database& db, Kind kind, std::string_view name, OwnerId home) {
  std::optional<Record> record = find_record(db, kind, name, home);
  if (!record || record->deleted) return no_such(kind, name);
  return std::move(*record);
}

Result<Record> record_by_alias(Database& db, Kind kind, std::string_view alias) {
  Rows rows =
      db.query(select_records("alias = ? AND kind = ? AND deleted = 0"), alias, number_of(kind));
  if (rows.next()) return read_record(rows);
  return Error{Cause::not_found,
               fmt::format("No {} has the {} '{}'", name_of(kind), alias_field(kind), alias)};
}

Result<Record> sole_record(Database& db, Kind kind, std::string_view name) {
  Result<Record> found = live_record(db, kind, name);
  if (found) return found;
  Rows rows =
      db.query(select_records("kind = ? AND name = ? AND deleted <> 1"), number_of(kind), name);
  if (rows.next()) found = read_record(rows);
  if (!found || !rows.next()) return found;
  return invalid("team_id", fmt::format("or owner_user_id or owner_key is needed: several owners "
                                        "have a {} named '{}'",
                                        name_of(kind), name));
}

std::vector<Record> search_records(Database& db, const RecordSearch& search) {
  constexpr std::array<std::string_view, 4> kOrders{"id", "updated_at", "name",
                                                    "coalesce(alias, '')"};
  const Filter filter{search};
  // Sorting and skipping only ids keeps a late page quick.
  Rows rows = db.query(fmt::format(
      "SELECT id FROM accounts WHERE {0} ORDER BY {1} {2}, id {2} LIMIT ? OFFSET ?", filter.sql,
      kOrders.at(static_cast<std::size_t>(search.order)), search.descending ? "DESC" : "ASC"));
  filter.bind(rows);
  rows.bind(search.limit);
  rows.bind(search.offset);
  std::vector<Record> records;
  while (rows.next()) records.push_back(record_by_id(db, rows.integer(0)));
  return records;
}

std::int64_t count_records(Database& db, const RecordSearch& search) {
  const Filter filter{search};
  Rows rows = db.query("SELECT count(*) FROM accounts WHERE " + filter.sql);
  filter.bind(rows);
  rows.next();
  return rows.integer(0);
}

}  // namespace weir
