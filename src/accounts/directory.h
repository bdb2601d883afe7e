#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <atomic>
#include <deque>
#include <shared_mutex>

#include "accounts/subscription.h"
#include "core/crypto.h"

namespace weir {

// An owner whose subscription is not running may still read its own state.
enum class Purpose : std::uint8_t { call, read };

// What came of naming a customer. An unclaimed one must first pass to the caller's team or user.
enum class Naming : std::uint8_t { added, unknown, unclaimed };

// A key, user, team or customer, deleted or not.
struct OwnerFacts {
  Scope scope = Scope::key;
  std::shared_ptr<const Terms> terms;
  OwnerId user = kNobody;  // A key's owners.
  OwnerId team = kNobody;
  bool deleted = false;
  std::string subscription;  // JSON.
};

// What the request path knows of every account. Thread-safe.
//
// An owner's terms are worked out when it is written, and again at its first use after a plan, the
// config or the clock has outdated them. So no change has to visit every account.
class Directory {
 public:
  Directory(const Clock& clock, std::shared_ptr<const Config> config, std::string_view master_key);

  void configure(std::shared_ptr<const Config> config, std::string_view master_key);
  void publish(Essentials record, Time now);
  void retire_key(std::string_view hash, OwnerId key, Time works_until);

  Result<Caller> authenticate(std::string_view secret, Time now, Purpose purpose = Purpose::call);
  Result<Caller> identify(const Digest& digest, Time now);
  Parties parties_of(const Owners& owners, Time now);
  std::shared_ptr<const Terms> terms_of(OwnerId owner, Time now);  // Null if it is no owner.
  std::optional<OwnerFacts> facts_of(OwnerId owner, Time now);

  // Adds the customer of that name that the caller may name.
  Result<Naming> add_customer(Caller& caller, std::string_view name, Time now, Purpose purpose);
  // Whether a default plan or budget applies, or the name is blocked.
  [[nodiscard]] bool registers_customer(std::string_view name) const;
  [[nodiscard]] std::size_t customer_count(OwnerId home) const;

  [[nodiscard]] std::uint64_t revision() const { return revision_.load(std::memory_order_acquire); }
  // The highest revision of a published record. For the thread that publishes.
  [[nodiscard]] std::int64_t latest_change() const { return latest_change_; }
  [[nodiscard]] std::string name_of(OwnerId owner) const;
  [[nodiscard]] Unit unit_of(OwnerId grant) const;
  [[nodiscard]] bool is_master_key(std::string_view hash) const;
  [[nodiscard]] std::shared_ptr<const Config> config() const;
  // Brings an owner's fields up to date with its scheduled changes.
  void apply_due_changes(json::object& fields, Time now) const;
  [[nodiscard]] Subscription subscription_at(const json::object& fields, Time time) const;

 private:
  struct Account {
    std::shared_ptr<const Terms> terms;
    std::int64_t revision = 0;
    std::uint64_t edition = 0;
    std::uint64_t catalog_edition = 0;  // That the terms were worked out from; 0 if outdated.
    Steady steady;
    Time plan_expires = kNever;
    Time expires = kNever;
    OwnerId home = kGateway;
    OwnerId user = kNobody;
    OwnerId team = kNobody;
    Kind kind = Kind::grant;
    Scope scope = Scope::gateway;
    Subscription::State state = Subscription::State::active;
    Unit unit = Unit::tokens;  // A grant's.
    bool blocked = false;
    bool deleted = false;
    std::uint16_t rewinds = 0;  // How often the clock has gone back past a change of its terms.
    OwnerId budget = kNobody;
    std::string name;  // For a key, the bytes of its hash.
    std::string subscription;
  };

  struct RetiredKey {
    OwnerId key;
    Time works_until;
  };

  // Digests are already evenly spread.
  struct DigestHash {
    std::size_t operator()(const Digest& digest) const;
  };
  using KeyIndex = absl::flat_hash_map<Digest, OwnerId, DigestHash>;

  KeyIndex& index_for(const Digest& digest);
  void index(const Essentials& record);
  void index_customer(const Essentials& record);
  void add_grant(const Essentials& record);
  void resolve(OwnerId id, const std::string& settings, Time now);

  [[nodiscard]] bool is_current(OwnerId id, Time now) const;
  // Runs `use` on the owners that `find` gives, once their terms are current, all under one lock.
  template <typename Find, typename Use>
  auto with_current(Find find, Use use, Time now) -> decltype(use(Owners{}));
  Result<Owners> find_key(const Digest& digest, std::optional<Time> must_work_at);
  [[nodiscard]] OwnerId find_customer(const Owners& owners, std::string_view name) const;
  [[nodiscard]] Result<> check_allowed(OwnerId id, Purpose purpose) const;
  void add_party(Caller& caller, OwnerId id) const;
  [[nodiscard]] Caller describe(const Owners& owners) const;

  const Clock& clock_;
  mutable std::shared_mutex mutex_;
  std::atomic<std::uint64_t> revision_ = 0;
  std::int64_t latest_change_ = 0;
  Catalog catalog_;
  Digest master_key_{};
  std::deque<Account> accounts_;    // By id.
  std::array<KeyIndex, 256> keys_;  // In parts, so that growing one holds the lock only briefly.
  absl::flat_hash_map<Digest, RetiredKey, DigestHash> retired_keys_;
  absl::flat_hash_map<OwnerId, absl::flat_hash_map<std::string, OwnerId>> customers_;  // By home.
  absl::flat_hash_map<std::string, OwnerId> exclusive_customers_;
  absl::flat_hash_set<std::string> blocked_names_;
  absl::flat_hash_map<OwnerId, std::vector<Grant>> grants_;  // By owner, then by expiry.
};

Digest digest_of_hash(std::string_view hex);
// Whose customer a name becomes when a call with these owners is the first to use it.
OwnerId customer_home(const Owners& owners);

}  // namespace weir
