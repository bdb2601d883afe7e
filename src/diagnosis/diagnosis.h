#pragma once

#include "diagnosis/report.h"
#include "storage/store.h"

namespace weir {

class Accounts;
class Alerts;

// Explains use by cause, and raises an alert when tokens a request change suddenly. The node that
// leads classifies the ledger, and any node can explain.
class Diagnosis {
 public:
  // Throws StorageError.
  Diagnosis(Store& store, const Accounts& accounts, Alerts& alerts, const Clock& clock);

  // For fingerprints. The same on every node.
  [[nodiscard]] std::uint64_t hash_key() const { return hash_key_; }

  Task<> keep_up();
  // Covers every entry so far. Those that the leader has not classified within about a second are
  // Figure::pending.
  Task<Result<Breakdown>> explain(Question question);

 private:
  Task<Result<>> store_batch(const Batch& batch);
  void announce(Database& db, const UsageShift& shift);

  Store& store_;
  const Accounts& accounts_;
  Alerts& alerts_;
  const Clock& clock_;
  std::uint64_t hash_key_;
  Follower follower_;
};

}  // namespace weir
