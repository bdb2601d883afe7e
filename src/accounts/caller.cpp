#include "accounts/caller.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/crypto.h"
#include "core/text.h"

namespace weir {
namespace {

// The ledger stores it, so it must not change between releases. It lies far above accounts' ids,
// and the hash is one that a caller cannot steer into another key's session.
OwnerId session_id(OwnerId owner, OwnerId key, std::string_view name) {
  constexpr OwnerId kFirstSession = OwnerId{1} << 62U;
  std::uint64_t hash = 0;
  std::memcpy(&hash, sha256(fmt::format("{} {} {}", owner, key, name)).data(), sizeof hash);
  return kFirstSession + static_cast<OwnerId>(hash >> 2U);
}

bool concerns_sessions(const Limit& limit) { return limit.per_session || limit.counts_sessions; }

}  // namespace

std::string Session::text() const {
  return name.empty() ? "the unnamed session" : "session " + json_quote(name);
}

void Parties::join_session(std::string_view name) {
  for (Party& party : all) {
    if (std::ranges::none_of(party.terms->limits, concerns_sessions)) continue;
    party.session = std::make_shared<const Session>(
        Session{session_id(party.id, owners.key, name), std::string{name}});
  }
}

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
