#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "accounts/caller.h"
#include "accounts/record.h"
#include "config/config.h"

namespace weir {

// What many owners draw their terms from: the config, the plans and the budgets. Not thread-safe.
class Catalog {
 public:
  void configure(std::shared_ptr<const Config> config);
  // Takes a plan or a budget. False if it is new, so that no owner's terms can have changed.
  bool publish(const Essentials& record);

  [[nodiscard]] const std::shared_ptr<const Config>& config() const { return config_; }
  [[nodiscard]] const Plan* find_plan(std::string_view name) const;  // The config's comes first.
  // Rises with every change that could alter an owner's terms.
  [[nodiscard]] std::uint64_t edition() const { return edition_; }
  // Of its record. 0 if it has none.
  [[nodiscard]] std::int64_t revision_of(const Plan* plan) const;
  [[nodiscard]] std::int64_t revision_of_budget(OwnerId budget) const;

  // The same object for as long as the arguments, and what they refer to, stay the same.
  std::shared_ptr<const Terms> terms(Scope scope, const std::string& settings, const Plan* plan,
                                     OwnerId budget, const Calendar& calendar);

 private:
  struct Listed {
    Plan plan;  // A budget is a plan with nothing but limits.
    std::int64_t revision = 0;
  };

  [[nodiscard]] Terms make_terms(Scope scope, const std::string& settings, const Plan* plan,
                                 const Plan* budget) const;

  std::shared_ptr<const Config> config_;
  std::uint64_t config_edition_ = 0;
  std::uint64_t edition_ = 0;
  std::map<std::string, Listed, std::less<>> plans_;
  absl::flat_hash_map<OwnerId, Listed> budgets_;
  absl::flat_hash_map<std::string, std::weak_ptr<const Terms>> shared_terms_;
  std::size_t sweep_at_ = 0;
};

// The limits, models, priority and so on in fields that were checked when they were stored.
Plan stored_plan(std::string name, const json::object& fields);

Scope scope_of(Kind kind);  // Of a key, user, team or customer.

}  // namespace weir
