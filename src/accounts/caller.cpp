#include "accounts/caller.h"

#include <algorithm>

namespace weir {

std::string_view name_of(Role role) { return kRoleNames.at(static_cast<std::size_t>(role)); }

Controls Caller::controls() const {
  Controls controls;
  for (const Party& party : parties.all) {
    const Controls wider = controls;
    controls.overlay(party.terms->controls);
    for (const auto maximum : {&Controls::max_output_tokens, &Controls::max_context_tokens}) {
      if (wider.*maximum) controls.*maximum = std::min(controls.*maximum, wider.*maximum);
    }
  }
  return controls;
}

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
