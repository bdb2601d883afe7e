#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/json.h"

namespace weir {

// One moment of LiteLLM's database. A row has the columns of whatever version made it, less those
// that are null, false or empty.
struct LitellmTables {
  using Row = json::object;
  using ById = std::map<std::string, Row, std::less<>>;

  std::string identity;  // The same for as long as it is the same database.
  ById budgets;
  ById users;
  ById teams;
  ById keys;
  ById customers;
  ById organizations;
  ById projects;
  ById permissions;
  std::vector<Row> memberships;
  std::vector<Row> organization_memberships;
  std::vector<std::string> remarks;  // On what else it holds that weir does not take.
};

// In a read-only transaction. Throws StorageError.
LitellmTables read_litellm_tables(const std::string& url);

}  // namespace weir
