#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <mutex>

#include "protocols/response.h"
#include "quota/quota.h"
#include "routing/models.h"

namespace weir {

struct StoredResponse {
  std::string model;
  std::string deployment;
  std::int64_t history_tokens = 0;
  bool is_uncharged = false;  // It runs in the background.
};

// Who owns each response that a provider stores, and the charging of those that run in the
// background: once, when they end, whether or not anyone fetches them. Thread-safe.
class StoredResponses {
 public:
  StoredResponses(Store& store, Quota& quota, const Accounts& accounts, const Models& models,
                  const Clock& clock)
      : store_{store}, quota_{quota}, accounts_{accounts}, models_{models}, clock_{clock} {}

  Task<Result<std::optional<StoredResponse>>> find(OwnerId key, std::string_view id);
  // For the transaction that charges the entry. A later call may name an output item by its id, so
  // each has a row too.
  static void remember(Database& db, const Entry& entry, const Response& response);
  // As remember, for an entry that has waited in the spool. Its items are no longer known.
  static void remember_late(Database& db, const Entry& entry);
  Task<Result<>> forget(OwnerId key, std::string_view id);
  Task<Result<>> forget_old(Time now);

  // Takes over a background call and its hold. The entry's usage is weir's count of the input.
  Task<Result<>> watch(Entry entry, std::unique_ptr<Hold> hold);
  // Charges a background call by its final response, unless that has been done.
  Task<Result<>> conclude(OwnerId key, std::string_view id, const Response& response,
                          Outcome outcome);
  // Watches those that another process left running.
  Task<> resume();

 private:
  using Name = std::pair<OwnerId, std::string>;

  Task<> poll(Name name, Time admitted);
  Task<> poll_until_charged(const Name& name, Time admitted);
  Task<bool> ask_provider(const Name& name, const StoredResponse& stored);
  std::unique_ptr<Hold> take_hold(const Name& name, const Entry& entry);

  Store& store_;
  Quota& quota_;
  const Accounts& accounts_;
  const Models& models_;
  const Clock& clock_;
  std::mutex mutex_;
  absl::flat_hash_map<Name, std::unique_ptr<Hold>> holds_;
  absl::flat_hash_set<Name> polled_;
};

}  // namespace weir
