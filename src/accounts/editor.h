#pragma once

#include <string>
#include <string_view>

#include "accounts/record.h"
#include "config/config.h"
#include "storage/store.h"

namespace weir {

class Directory;

// Who makes a change, for the audit log.
struct Actor {
  std::string name;
  std::string key;  // Its hash.
};

// Changes accounts inside one transaction. Each change is checked against the database, which is
// ahead of memory within a batch; it is audited, and reaches the request path on commit. After an
// error the transaction must be undone.
class Editor {
 public:
  Editor(Transaction& transaction, Directory& directory, Actor actor, Time now);

  // `given` holds fields as the API takes them. A deleted record of that name comes back under its
  // old id, so that its use still counts.
  Result<Record> create(Kind kind, std::string_view name, const json::object& given,
                        OwnerId home = kGateway);
  // The record of that name, made with the defaults if there is none.
  Result<Record> find_or_create(Kind kind, std::string_view name, OwnerId home = kGateway);
  Result<Record> update(const Record& record, const json::object& given);
  // A user's or a team's keys go with it. A plan or a budget must not be in use.
  Result<> remove(const Record& record);

  // The steps of the above, for changes that take more than fields.
  [[nodiscard]] Record blank_record(Kind kind, std::string_view name, OwnerId home) const;
  [[nodiscard]] Result<Record> start_record(Kind kind, std::string_view name, OwnerId home) const;
  Result<> change(Record& record, const json::object& given, bool creating);
  // `before` is null for a new record.
  void save(Record& record, const Record* before, std::string_view action);
  void audit(OwnerId account, std::string_view action, json::object old_values,
             json::object new_values);
  [[nodiscard]] Result<> check_plan(std::string_view field, std::string_view name) const;
  [[nodiscard]] Result<> check_not_in_config(Kind kind, std::string_view name) const;

  Transaction& transaction;
  Database& db;
  Directory& directory;
  const std::shared_ptr<const Config> config;
  const Time now;

 private:
  Result<> link(Record& record, const json::object& given);
  Result<> link_key(Record& record, const json::object& given);

  Actor actor_;
  // 0 until needed. Asking the database each time would cost PostgreSQL a round trip a record.
  OwnerId next_id_ = 0;
  std::int64_t next_revision_ = 0;
};

std::string random_name();  // Shaped like a UUID, as LiteLLM's ids are.

}  // namespace weir
