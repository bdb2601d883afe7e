#pragma once

#include <mutex>

#include "storage/store.h"

namespace weir {

// This node's row in the table `nodes`, and what the other rows say. The node that has been there
// longest leads. All but membership() run under the write lock.
class RollCall {
 public:
  RollCall(const StoreOptions& options, std::int64_t id);

  // False while a node that cannot run beside this one may only just have died; ask again soon.
  // Throws StorageError if that node is alive.
  bool try_to_join(Database& db);
  [[nodiscard]] bool is_due() const;
  void answer(Database& db);
  // Once the answer is committed.
  void confirm();
  void leave(Database& db) const;

  [[nodiscard]] Membership membership() const;

 private:
  using Instant = std::chrono::steady_clock::time_point;
  struct Answer {
    Membership membership;
    Instant given_at;
  };

  std::int64_t id_;
  std::int64_t shares_counters_;
  std::int64_t predecessor_;  // The last process that used the data directory, and so is dead.
  std::optional<std::int64_t> rival_seen_at_;
  std::optional<Answer> uncommitted_;
  mutable std::mutex mutex_;
  Answer latest_;
};

// Throws StorageError if the directory has served on PostgreSQL and no database_url is given, since
// its SQLite file is then missing or out of date.
void refuse_stale_directory(const StoreOptions& options);

}  // namespace weir
