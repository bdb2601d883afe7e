#include "accounts/caller.h"

#include <algorithm>

namespace weir {

std::string_view name_of(Role role) { return kRoleNames.at(static_cast<std::size_t>(role)); }

bool Caller::may_use(std::string_view model) const {
  const auto matches = [&](const std::string& pattern) { return matches_pattern(pattern, model); };
  for (const Party& party : parties.all) {
    if (party.terms->models_only_in_team && parties.owners.team == kNobody) return false;
    for (const auto& patterns : party.terms->model_lists) {
      if (std::ranges::none_of(patterns, matches)) return false;
    }
  }
  return true;
}

}  // namespace weir
