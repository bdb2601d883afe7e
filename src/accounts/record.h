#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.h"
#include "core/units.h"
#include "storage/database.h"

// The accounts table.
namespace weir {

// Stored by number: add to the end only. A block stands on every customer of its name.
enum class Kind : std::uint8_t { key, user, team, customer, budget, plan, grant, block };
std::string_view name_of(Kind kind);
inline std::int64_t number_of(Kind kind) { return static_cast<std::int64_t>(kind); }

struct RecordHead {
  OwnerId id = kNobody;
  Kind kind = Kind::key;
  std::string name;         // For a key, its hash in hex.
  OwnerId home = kGateway;  // Whose customer or grant it is. kNobody: the master key's customer.
  OwnerId user = kNobody;   // A key's owners.
  OwnerId team = kNobody;
  OwnerId budget = kNobody;
  Time expires = kNever;  // Of a key or a grant.
  bool blocked = false;
  bool deleted = false;
};

// The part of a record that the request path needs.
struct Essentials : RecordHead {
  std::string settings;  // JSON.
  std::string subscription;
  std::int64_t revision = 0;  // Above that of every earlier change to any record.
};

struct Record : RecordHead {
  json::object fields;    // Under their names in the API. None is null.
  bool implicit = false;  // Made because a key or a call named it, so it may still be created.
  bool is_new = false;    // Its id was made by this edit, so the ledger has nothing on it.
  Time created_at;
  std::string created_by;
  Time updated_at;
  std::string updated_by;
};

// The field that names a record in a request.
std::string_view name_field(Kind kind);
// The field that no two live records of a kind may share, if there is one.
std::string_view alias_field(Kind kind);
// A key's name in the table, from its secret or from that name.
std::string key_hash(std::string_view secret_or_hash);

OwnerId next_record_id(Database& db);
std::int64_t next_revision(Database& db);
Essentials save_record(Database& db, const Record& record, std::int64_t revision);

// Every record, deleted ones too. Plans and budgets come first, then the rest by id.
void read_essentials(Database& db, const std::function<void(Essentials)>& take);
std::vector<Essentials> essentials_changed_after(Database& db, std::int64_t revision);

Record record_by_id(Database& db, OwnerId id);
// Deleted or not.
std::optional<Record> find_record(Database& db, Kind kind, std::string_view name,
                                  OwnerId home = kGateway);
// Those of every home, deleted or not.
std::vector<Record> records_named(Database& db, Kind kind, std::string_view name);
// not_found unless it is live.
Result<Record> live_record(Database& db, Kind kind, std::string_view name, OwnerId home = kGateway);
Result<Record> record_by_alias(Database& db, Kind kind, std::string_view alias);
// The live record of a name that is everyone's, or else the only one, whoever's it is.
Result<Record> sole_record(Database& db, Kind kind, std::string_view name);

// Empty members match everything.
struct RecordSearch {
  Kind kind = Kind::key;
  bool deleted = false;
  std::optional<OwnerId> id;
  std::optional<OwnerId> user;
  std::optional<OwnerId> team;
  std::optional<OwnerId> home;
  std::optional<OwnerId> with_member;  // Teams that this user is in.
  std::optional<Time> expires_after;
  std::string alias;

  enum class Order : std::uint8_t { created, updated, name, alias };
  Order order = Order::created;
  bool descending = false;
  std::int64_t offset = 0;
  std::int64_t limit = kAmountMax;
};

std::vector<Record> search_records(Database& db, const RecordSearch& search);
std::int64_t count_records(Database& db, const RecordSearch& search);

}  // namespace weir
