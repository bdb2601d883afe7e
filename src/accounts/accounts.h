#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "accounts/caller.h"
#include "accounts/change_feed.h"
#include "config/config.h"
#include "core/task.h"
#include "storage/store.h"

namespace weir {

class Directory;
class Editor;
struct Actor;

// Keys, users, teams, customers, plans and grants, in memory for the request path. Thread-safe.
// Every change is published on the store's writer thread, from Transaction::on_commit.
class Accounts {
 public:
  // Reads every account. Fails if one names a plan that no longer exists.
  static Result<std::unique_ptr<Accounts>> load(Store& store, const Clock& clock,
                                                std::shared_ptr<const Config> config,
                                                std::string_view master_key);
  ~Accounts();

  // Switches to a reloaded config, or fails as load does and keeps the old one. `just_before` runs
  // on the writer's thread, in one step with the switch.
  Task<Result<>> reconfigure(std::shared_ptr<const Config> config, std::string master_key,
                             Job just_before = nullptr);

  // invalid_key if the key is unknown, blocked or expired, or an owner is blocked; forbidden if a
  // subscription has not started, or has ended with no plan to follow.
  [[nodiscard]] Result<Caller> authenticate(std::string_view secret, Time now) const;
  // For settling use that has already happened: takes a key or its hash, even a blocked, expired,
  // regenerated or deleted one. not_found if there never was one.
  [[nodiscard]] Result<Caller> identify(std::string_view secret_or_hash, Time now) const;

  // Adds the customer that a request names. An unregistered name adds nothing, unless a default
  // plan or budget applies: then it is registered, durably, first. A customer that is blocked or
  // whose subscription has ended is forbidden, yet is added, so that past use can be settled.
  Task<Result<>> add_customer(Caller& caller, std::string_view name, Time now);

  // The terms of these owners as they stand now, whether or not they may still call.
  [[nodiscard]] Parties parties_of(const Owners& owners, Time now) const;
  // Rises with every change that could alter an existing owner's Party.
  [[nodiscard]] std::uint64_t revision() const;

  // For people: a key's hash or the id of a user, team, customer or grant, deleted or not.
  [[nodiscard]] std::string name_of(OwnerId owner) const;
  [[nodiscard]] Unit unit_of(OwnerId grant) const;

  // Makes all of the job's changes or, if it gives an error, none. They are durable and in force
  // when this resumes. Both arguments must outlive the task.
  using Edit = std::function<Result<>(Editor&)>;
  Task<Result<>> edit(const Actor& actor, const Edit& job);

  // Makes a plain caller key if no key was ever made, and gives its secret.
  Task<Result<std::optional<std::string>>> create_first_key();

  [[nodiscard]] Directory& directory() const { return *directory_; }

 private:
  Accounts(Store& store, const Clock& clock, std::unique_ptr<Directory> directory);
  Task<Result<>> register_customer(OwnerId home, std::string_view name, OwnerId key);

  Store& store_;
  const Clock& clock_;
  std::unique_ptr<Directory> directory_;
  ChangeFeed feed_;
};

}  // namespace weir
