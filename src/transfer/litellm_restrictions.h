#pragma once

#include <set>

#include "accounts/record.h"
#include "transfer/litellm_tables.h"

namespace weir {

// Finds what binds an account in LiteLLM through the other rows that it names, and that weir has
// no place for.
class LinkedRestrictions {
 public:
  explicit LinkedRestrictions(const LitellmTables& tables);

  // Takes the links out of the row, and gives the names of those that restrict it.
  std::set<std::string> take_from(Kind kind, LitellmTables::Row& row) const;

 private:
  using Pair = std::pair<std::string_view, std::string_view>;

  [[nodiscard]] bool budget_binds(const LitellmTables::Row& holder) const;
  [[nodiscard]] bool permission_binds(const LitellmTables::Row& holder) const;
  [[nodiscard]] bool group_binds(const LitellmTables::ById& groups, std::string_view id) const;
  [[nodiscard]] bool membership_binds(const LitellmTables::Row& key) const;

  const LitellmTables& tables_;
  std::set<Pair> limited_in_team_;  // A user, and the team or organization.
  std::set<Pair> limited_in_organization_;
};

// Null if there is none.
const LitellmTables::Row* row_named(const LitellmTables::ById& rows, std::string_view id);

}  // namespace weir
