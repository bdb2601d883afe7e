#pragma once

#include "accounts/catalog.h"

namespace weir::simulation {

// A plan that is on trial, and the terms that it would give an owner.
class Proposal {
 public:
  Proposal(const Config& config, Plan plan);

  [[nodiscard]] const Plan& plan() const { return *catalog_.find_plan(name_); }

  // The owner keeps its own limits, time zone and cycle. Its budget must have been added.
  Party party_of(const Record& owner, Time now);
  void add_budget(const Record& budget);

 private:
  std::string name_;
  Catalog catalog_;
};

// From a plan's fields, as /plans takes or gives them.
Result<Plan> read_proposed_plan(const json::value& fields);
// "key", "user", "team" or "customer". Empty for any other text.
std::optional<Scope> owner_scope(std::string_view name);

}  // namespace weir::simulation
