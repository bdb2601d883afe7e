// The part of Directory that tells who is calling.
#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "accounts/directory.h"

namespace weir {
namespace {

std::array<OwnerId, 5> widest_first(const Owners& owners) {
  return {kGateway, owners.team, owners.user, owners.key, owners.customer};
}

}  // namespace

OwnerId customer_home(const Owners& owners) {
  if (owners.team != kNobody) return owners.team;
  return owners.user != kNobody ? owners.user : owners.key;
}

bool Directory::is_current(OwnerId id, Time now) const {
  if (id == kNobody) return true;
  const Account& account = accounts_[id];
  return account.catalog_edition == catalog_.edition() && account.steady.holds(now);
}

template <typename Find, typename Use>
auto Directory::with_current(Find find, Use use, Time now) -> decltype(use(Owners{})) {
  {
    const std::shared_lock lock{mutex_};
    const Result<Owners> owners = find();
    if (!owners) return owners.error();
    const auto current = [&](OwnerId id) { return is_current(id, now); };
    if (std::ranges::all_of(widest_first(*owners), current)) return use(*owners);
  }
  const std::unique_lock lock{mutex_};
  const Result<Owners> owners = find();
  if (!owners) return owners.error();
  for (const OwnerId id : widest_first(*owners)) {
    if (!is_current(id, now)) resolve(id, accounts_[id].terms->settings, now);
  }
  return use(*owners);
}

Result<Owners> Directory::find_key(const Digest& digest, std::optional<Time> must_work_at) {
  if (digest == master_key_) return Owners{};
  OwnerId id = kNobody;
  const KeyIndex& keys = index_for(digest);
  if (const auto found = keys.find(digest); found != keys.end()) {
    id = found->second;
  } else if (const auto old = retired_keys_.find(digest); old != retired_keys_.end()) {
    if (!must_work_at || *must_work_at < old->second.works_until) id = old->second.key;
  }
  if (id == kNobody && !must_work_at) return Error{Cause::not_found, "There is no such key"};
  if (id == kNobody || (must_work_at && accounts_[id].deleted)) {
    return Error{Cause::invalid_key, "The API key is not valid"};
  }
  const Account& key = accounts_[id];
  if (must_work_at && *must_work_at >= key.expires) {
    return Error{Cause::invalid_key, "The API key expired at " + format_time(key.expires)};
  }
  return Owners{.key = id, .user = key.user, .team = key.team};
}

Result<> Directory::check_allowed(OwnerId id, Purpose purpose) const {
  using State = Subscription::State;
  const Account& account = accounts_[id];
  if (!account.blocked && (account.state == State::active || purpose == Purpose::read)) return {};
  const std::string_view scope = weir::name_of(account.scope);
  if (account.blocked) {
    return Error{account.scope == Scope::customer ? Cause::forbidden : Cause::invalid_key,
                 fmt::format("This {} is blocked", scope)};
  }
  std::string message = fmt::format("The subscription of this {} ", scope);
  if (account.state == State::not_started) {
    const Calendar& calendar = account.terms->calendar;
    message +=
        "starts at " + format_time(calendar.start_of(calendar.anchor.value_or(absl::CivilDay{})));
  } else {
    message += account.plan_expires == kNever ? "has ended"
                                              : "ended at " + format_time(account.plan_expires);
  }
  return Error{Cause::forbidden, std::move(message)};
}

void Directory::add_party(Caller& caller, OwnerId id) const {
  const Account& account = accounts_[id];
  const Terms& terms = *account.terms;
  caller.parties.all.push_back({account.scope, id, account.terms, account.edition});
  caller.parties.valid_until = std::min(caller.parties.valid_until, account.steady.until);
  if (!terms.plan.empty()) {
    caller.plan = terms.plan;
    caller.expires_at = account.plan_expires;
  }
  caller.role = std::min(terms.role.value_or(caller.role), terms.highest_role);
  if (!terms.priority) return;
  // The caller chooses which customer to name, and must not gain by it.
  caller.max_priority = account.scope == Scope::customer
                            ? std::min(caller.max_priority, *terms.priority)
                            : *terms.priority;
}

Caller Directory::describe(const Owners& owners) const {
  Caller caller;
  caller.parties.owners = owners;
  caller.parties.revision = revision();
  if (owners.key == kNobody) {
    caller.role = Role::admin;
    caller.max_priority = Priority::critical;
  }
  for (const OwnerId id : widest_first(owners)) {
    if (id != kNobody) add_party(caller, id);
  }
  // A subscription that has ended stops the calls, whatever plan a narrower owner has.
  for (const OwnerId id : widest_first(owners)) {
    if (id != kNobody && accounts_[id].state == Subscription::State::ended) {
      caller.expires_at = accounts_[id].plan_expires;
    }
  }
  return caller;
}

Result<Caller> Directory::authenticate(std::string_view secret, Time now, Purpose purpose) {
  if (secret.empty()) {
    return Error{Cause::invalid_key,
                 "No API key was sent; use the header Authorization: Bearer KEY"};
  }
  const Digest digest = sha256(secret);
  const auto admit = [&](const Owners& owners) -> Result<Caller> {
    for (const OwnerId id : {owners.key, owners.user, owners.team}) {
      if (id == kNobody) continue;
      if (const Result<> allowed = check_allowed(id, purpose); !allowed) return allowed.error();
    }
    return describe(owners);
  };
  return with_current([&] { return find_key(digest, now); }, admit, now);
}

Result<Caller> Directory::identify(const Digest& digest, Time now) {
  const auto use = [&](const Owners& owners) -> Result<Caller> { return describe(owners); };
  return with_current([&] { return find_key(digest, std::nullopt); }, use, now);
}

Parties Directory::parties_of(const Owners& owners, Time now) {
  const auto use = [&](const Owners& found) -> Result<Parties> { return describe(found).parties; };
  return with_current([&] { return Result<Owners>{owners}; }, use, now).value();
}

std::shared_ptr<const Terms> Directory::terms_of(OwnerId owner, Time now) {
  const auto find = [&]() -> Result<Owners> {
    if (owner >= std::ssize(accounts_) || !accounts_[owner].terms) return Error{Cause::not_found};
    return Owners{.key = owner};
  };
  const auto use = [&](const Owners& /*found*/) -> Result<std::shared_ptr<const Terms>> {
    return accounts_[owner].terms;
  };
  const auto terms = with_current(find, use, now);
  return terms ? *terms : nullptr;
}

std::optional<OwnerFacts> Directory::facts_of(OwnerId owner, Time now) {
  std::shared_ptr<const Terms> terms = terms_of(owner, now);
  if (!terms) return std::nullopt;
  const std::shared_lock lock{mutex_};
  const Account& account = accounts_[owner];
  return OwnerFacts{account.scope, std::move(terms), account.user,
                    account.team,  account.deleted,  account.subscription};
}

OwnerId Directory::find_customer(const Owners& owners, std::string_view name) const {
  for (const OwnerId home : {owners.team, owners.user, owners.key, kGateway}) {
    if (home == kNobody && owners.key != kNobody) continue;
    const auto names = customers_.find(home);
    if (names == customers_.end()) continue;
    const auto found = names->second.find(absl::string_view{name.data(), name.size()});
    if (found != names->second.end()) return found->second;
  }
  return kNobody;
}

Result<Naming> Directory::add_customer(Caller& caller, std::string_view name, Time now,
                                       Purpose purpose) {
  Owners& owners = caller.parties.owners;
  const auto find = [&]() -> Result<Owners> {
    const OwnerId id = find_customer(owners, name);
    if (id == kNobody &&
        exclusive_customers_.contains(absl::string_view{name.data(), name.size()})) {
      return Error{Cause::forbidden,
                   "This customer belongs to another team or user, and only its keys can name it"};
    }
    return Owners{.customer = id};
  };
  const auto add = [&](const Owners& found) -> Result<Naming> {
    if (found.customer == kNobody) return Naming::unknown;
    const bool can_own = owners.team != kNobody || owners.user != kNobody;
    if (can_own && accounts_[found.customer].home == kGateway) return Naming::unclaimed;
    owners.customer = found.customer;
    add_party(caller, found.customer);
    if (const Result<> allowed = check_allowed(found.customer, purpose); !allowed)
      return allowed.error();
    return Naming::added;
  };
  return with_current(find, add, now);
}

}  // namespace weir
