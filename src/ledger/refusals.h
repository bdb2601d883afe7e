#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "core/units.h"
#include "storage/store.h"

namespace weir {

struct RefusalCount {
  OwnerId key = kNobody;
  Time minute;
  std::string model;
  std::string cause;
  std::int64_t count = 0;
  OwnerId customer = kNobody;
};

// Summed by hour, with the hour as `minute`. A minute counts if any of it is in [from, to).
void for_each_refusal_in(Database& db, Time from, Time to,
                         absl::FunctionRef<void(const RefusalCount&)> visit);

// Refused calls, as counts by key, customer, minute, model and cause, so that a flood costs no
// writes. Thread-safe. A crash loses the counts since the last flush.
class Refusals {
 public:
  explicit Refusals(Store& store) : store_{store} {}

  void count(OwnerId key, Time time, std::string_view model, std::string_view cause,
             OwnerId customer = kNobody);
  Task<Result<>> flush();
  // Deletes counts older than the entries' retention, or than 100 days if that is less.
  Task<Result<>> forget_old(Time now, std::optional<Micros> retention);

  // The latest `limit` counts in [from, to), of one key or of all.
  Task<Result<std::vector<RefusalCount>>> list(std::optional<OwnerId> key, Time from, Time to,
                                               std::int64_t limit);
  Task<Result<std::int64_t>> total(OwnerId key, Time from, std::string cause);

 private:
  using Counts =
      absl::flat_hash_map<std::tuple<OwnerId, std::int64_t, std::string, std::string, OwnerId>,
                          std::int64_t>;

  bool may_name(OwnerId key, Time time, std::string_view model);

  Store& store_;
  std::mutex mutex_;
  Counts unstored_;
  absl::flat_hash_map<OwnerId, std::vector<std::string>> names_;  // Of models, by key.
  Time names_since_;
};

}  // namespace weir
