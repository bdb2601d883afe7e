#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>

#include "core/task.h"
#include "reconcile/corrections.h"
#include "reconcile/prices.h"
#include "reconcile/report.h"

namespace weir {
class Alerts;
class Bookkeeper;
class Clock;
class Counters;
class Database;
class Ledger;
class Models;
class Transaction;
}  // namespace weir

namespace weir::reconcile {

struct Books {
  Ledger& ledger;
  Bookkeeper& bookkeeper;
  Counters& counters;
  const Accounts& accounts;
  const Models& models;
  Alerts& alerts;
  const Clock& clock;
};

// One reconciliation under way. Its steps run on the store's threads, one at a time, and are short
// so that no call waits for them. A step that the store fails throws StorageError.
class Run {
 public:
  Run(const Books& books, Options options, Source source);

  Task<> read(absl::FunctionRef<void(Database&)> job) const;
  Task<> write(absl::FunctionRef<void(Transaction&)> job) const;
  // Runs `job` for each index below `count`, in as many commits as it takes.
  Task<> write_each(std::size_t count, absl::FunctionRef<void(Transaction&, std::size_t)> job);
  Task<> show_progress(std::string_view stage, std::int64_t done, std::int64_t total);

  const Books& books;
  Report report;
  const Options& options = report.options;
  Prices prices;
  Corrections corrections{*this};

 private:
  Task<> save_progress();

  std::chrono::steady_clock::time_point saved_at_ = std::chrono::steady_clock::now();
};

}  // namespace weir::reconcile
