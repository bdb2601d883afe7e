#include "accounts/directory.h"

#include <absl/strings/escaping.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "accounts/grants.h"
#include "limits/late_use.h"

namespace weir {
namespace {

Digest digest_of(std::string_view bytes) {
  Digest digest{};
  bytes.copy(digest.data(), digest.size());
  return digest;
}

std::string from_hex(std::string_view hex) {
  return absl::HexStringToBytes({hex.data(), hex.size()});
}

// What an expired grant paid still counts in any window that it overlaps, and it may yet have to
// pay for use that is reported weeks late.
bool may_show(const Grant& grant, const Terms& terms, Time now) {
  return std::ranges::any_of(terms.limits, [&](const Limit& limit) {
    if (!grant.extends(limit)) return false;
    if (limit.per.kind == Period::Kind::total) return true;
    const Time earliest_use = std::max(kEpoch, now - kLatestReport);
    return grant.expires + limit.per.length() >=
           terms.calendar.window(limit.per, earliest_use).start;
  });
}

}  // namespace

Digest digest_of_hash(std::string_view hex) { return digest_of(from_hex(hex)); }

std::size_t Directory::DigestHash::operator()(const Digest& digest) const {
  std::size_t hash = 0;
  std::memcpy(&hash, digest.data(), sizeof hash);
  return hash;
}

Directory::Directory(const Clock& clock, std::shared_ptr<const Config> config,
                     std::string_view master_key)
    : clock_{clock}, accounts_(1) {
  configure(std::move(config), master_key);
  resolve(kGateway, "", kEpoch);
}

void Directory::configure(std::shared_ptr<const Config> config, std::string_view master_key) {
  const std::unique_lock lock{mutex_};
  catalog_.configure(std::move(config));
  master_key_ = sha256(master_key);
  ++revision_;
}

void Directory::publish(Essentials record, Time now) {
  const std::unique_lock lock{mutex_};
  latest_change_ = std::max(latest_change_, record.revision);
  if (record.kind == Kind::plan || record.kind == Kind::budget) {
    if (catalog_.publish(record)) ++revision_;
    return;
  }
  if (record.kind == Kind::block) {
    blocked_names_.erase(record.name);
    if (!record.deleted) blocked_names_.insert(record.name);
    return;
  }
  if (record.id >= std::ssize(accounts_)) accounts_.resize(record.id + 1);
  if (record.kind == Kind::key) record.name = from_hex(record.name);
  index(record);
  Account& account = accounts_[record.id];
  const bool existed = account.terms != nullptr;
  account = {.revision = record.revision,
             .expires = record.expires,
             .home = record.home,
             .user = record.user,
             .team = record.team,
             .kind = record.kind,
             .blocked = record.blocked,
             .deleted = record.deleted,
             .budget = record.budget,
             .name = record.name,
             .subscription = std::move(record.subscription)};
  if (record.kind == Kind::grant) {
    add_grant(record);
    return;
  }
  account.scope = scope_of(record.kind);
  resolve(record.id, record.settings, now);
  if (existed) ++revision_;
}

Directory::KeyIndex& Directory::index_for(const Digest& digest) {
  return keys_.at(static_cast<unsigned char>(digest.back()));
}

void Directory::index(const Essentials& record) {
  if (record.kind == Kind::key) {
    const Digest digest = digest_of(record.name);
    index_for(digest)[digest] = record.id;
  } else if (record.kind == Kind::customer) {
    index_customer(record);
  }
}

void Directory::index_customer(const Essentials& record) {
  const auto forget = [&](absl::flat_hash_map<std::string, OwnerId>& names) {
    const auto found = names.find(record.name);
    if (found != names.end() && found->second == record.id) names.erase(found);
  };
  forget(customers_[accounts_[record.id].home]);
  forget(exclusive_customers_);
  if (record.deleted) return;
  customers_[record.home][record.name] = record.id;
  if (flag_in(stored_object(record.settings), "exclusive")) {
    exclusive_customers_[record.name] = record.id;
  }
}

void Directory::retire_key(std::string_view hash, OwnerId key, Time works_until) {
  const Digest digest = digest_of_hash(hash);
  const std::unique_lock lock{mutex_};
  index_for(digest).erase(digest);
  retired_keys_[digest] = {key, works_until};
}

void Directory::add_grant(const Essentials& record) {
  std::vector<Grant>& grants = grants_[record.home];
  const Grant grant = stored_grant(record, stored_object(record.settings));
  grants.insert(std::ranges::upper_bound(grants, grant.expires, {}, &Grant::expires), grant);
  accounts_[grant.id].unit = grant.unit;
  accounts_[record.home].catalog_edition = 0;
  ++revision_;
}

void Directory::resolve(OwnerId id, const std::string& settings, Time now) {
  Account& account = accounts_[id];
  Subscription subscription =
      weir::subscription_at(stored_object(account.subscription), catalog_, now);
  std::shared_ptr<const Terms> terms = catalog_.terms(account.scope, settings, subscription.plan,
                                                      account.budget, subscription.calendar);
  std::int64_t grant_count = 0;
  if (const auto grants = grants_.find(id); grants != grants_.end()) {
    grant_count = std::ssize(grants->second);
    auto own = std::make_shared<Terms>(*terms);
    for (const Grant& grant : grants->second) {
      subscription.steady.note(grant.expires, now);
      if (grant.expires > now || may_show(grant, *own, now)) own->grants.push_back(grant);
    }
    terms = std::move(own);
  }
  // `now` may only be from before a wait.
  if (now < account.steady.from && clock_.now() < account.steady.from) ++account.rewinds;
  // Only what is this owner's, so that an edit of another's plan leaves its counters alone.
  const std::array<std::int64_t, 7> history{account.revision,
                                            catalog_.revision_of(subscription.chosen),
                                            catalog_.revision_of(subscription.plan),
                                            catalog_.revision_of_budget(account.budget),
                                            grant_count,
                                            subscription.steady.from.time_since_epoch().count(),
                                            account.rewinds};
  account.edition = XXH64(history.data(), sizeof history, terms->fingerprint);
  account.terms = std::move(terms);
  account.catalog_edition = catalog_.edition();
  account.steady = subscription.steady;
  account.plan_expires = subscription.expires;
  account.state = subscription.state;
}

bool Directory::registers_customer(std::string_view name) const {
  const std::shared_lock lock{mutex_};
  const Config& config = *catalog_.config();
  return config.default_plans.contains(Scope::customer) ||
         !config.default_customer_limits.empty() ||
         blocked_names_.contains(absl::string_view{name.data(), name.size()});
}

std::size_t Directory::customer_count(OwnerId home) const {
  const std::shared_lock lock{mutex_};
  const auto names = customers_.find(home);
  return names == customers_.end() ? 0 : names->second.size();
}

std::string Directory::name_of(OwnerId owner) const {
  const std::shared_lock lock{mutex_};
  if (owner <= kGateway || owner >= std::ssize(accounts_)) return {};
  const Account& account = accounts_[owner];
  return account.kind == Kind::key ? to_hex(account.name) : account.name;
}

Unit Directory::unit_of(OwnerId grant) const {
  const std::shared_lock lock{mutex_};
  return accounts_.at(grant).unit;
}

bool Directory::is_master_key(std::string_view hash) const {
  const std::shared_lock lock{mutex_};
  return hash == to_hex(bytes_of(master_key_));
}

std::shared_ptr<const Config> Directory::config() const {
  const std::shared_lock lock{mutex_};
  return catalog_.config();
}

void Directory::apply_due_changes(json::object& fields, Time now) const {
  const std::shared_lock lock{mutex_};
  weir::apply_due_changes(fields, catalog_, now);
}

Subscription Directory::subscription_at(const json::object& fields, Time time) const {
  const std::shared_lock lock{mutex_};
  Subscription subscription = weir::subscription_at(fields, catalog_, time);
  subscription.plan = subscription.chosen = nullptr;  // They would outlive the lock.
  return subscription;
}

}  // namespace weir
