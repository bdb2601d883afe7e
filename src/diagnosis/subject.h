#pragma once

#include <string>
#include <string_view>

#include "core/units.h"
#include "limits/limit.h"

namespace weir {

// Whose use is explained: the gateway, a team, a user, a key or a plan.
struct Subject {
  Scope scope = Scope::gateway;
  OwnerId owner = kGateway;
  std::string plan;  // If not empty, the other two mean nothing.

  [[nodiscard]] std::int64_t id() const { return plan.empty() ? owner : id_of_plan(plan); }
  // Negative, and so no owner's.
  static std::int64_t id_of_plan(std::string_view name);
};

}  // namespace weir
