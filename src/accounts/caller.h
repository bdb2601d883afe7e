#pragma once

#include <array>
#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/controls.h"
#include "ledger/entry.h"
#include "limits/limit.h"

namespace weir {

// What a key may do besides calling models and reading its own usage.
enum class Role : std::uint8_t { caller, meter, read_only, admin };
inline constexpr std::array<std::string_view, 4> kRoleNames{"caller", "meter", "read_only",
                                                            "admin"};
std::string_view name_of(Role role);

// What a plan and an owner's own settings come to. Immutable; equal ones are shared.
struct Terms {
  std::string plan;
  std::vector<Limit> limits;  // The plan's, less those that the owner's own replace, then its own.
  Calendar calendar;
  std::uint64_t fingerprint = 0;  // Of those two.
  std::vector<int> warn_at;       // Percent, ascending.
  std::vector<Grant> grants;  // By expiry. Expired ones stay while a quota's window may show them.

  std::vector<std::vector<std::string>> model_lists;  // A model must match a pattern of each.
  bool models_only_in_team = false;
  std::optional<Priority> priority;
  std::optional<double> weight;
  Controls controls;
  std::optional<Role> role;  // A key's own, or what a user passes on to its keys.
  Role highest_role = Role::admin;
  std::string settings;  // The owner's own, as stored: kept here so that they too are shared.
};

// One key's calls under one session name, as one owner counts them.
struct Session {
  OwnerId id = kNobody;
  std::string name;  // Empty for the calls that name none.

  [[nodiscard]] std::string text() const;  // `session "a"`, or `the unnamed session`.
};

// One owner whose limits apply to a call.
struct Party {
  Scope scope = Scope::gateway;
  OwnerId id = kGateway;
  std::shared_ptr<const Terms> terms;
  // The same on every node. When it changes, a quota's counter is read from the ledger again. Only
  // a return to an earlier config brings an earlier one back.
  std::uint64_t edition = 0;
  std::shared_ptr<const Session> session;  // Only if one of its limits concerns sessions.

  // Whose use the limit counts.
  [[nodiscard]] OwnerId counted_by(const Limit& limit) const {
    return limit.per_session ? session->id : id;
  }
};

// Every owner that a call counts against: the gateway, then its team, user, key and customer.
struct Parties {
  boost::container::static_vector<Party, 6> all;
  Owners owners;
  // They stand as long as Accounts::revision() is this and the time is before valid_until.
  std::uint64_t revision = 0;
  Time valid_until = kNever;

  // Must come before any claim is made for them.
  void join_session(std::string_view name);
};

// Who made a request, as of one moment.
struct Caller {
  Parties parties;
  Role role = Role::caller;
  Priority max_priority = Priority::normal;
  std::string_view plan;     // Of the narrowest owner that has one; points into `parties`.
  Time expires_at = kNever;  // When that plan's subscription ends.

  // Whether the key, its user, its team, its customer and their plans all allow the model.
  [[nodiscard]] bool may_use(std::string_view model) const;
  // Each from the narrowest owner that sets it, except that the lowest maximum stands.
  [[nodiscard]] Controls controls() const;
  // Whether it may do what `needed` may. Only an admin may do what another role does.
  [[nodiscard]] bool acts_as(Role needed) const {
    return role == needed || role == Role::admin || needed == Role::caller;
  }
};

}  // namespace weir
