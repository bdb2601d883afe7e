#pragma once

#include <absl/container/flat_hash_set.h>

#include <memory>
#include <vector>

#include "accounts/accounts.h"
#include "counters/shared_counters.h"
#include "quota/hold.h"

namespace weir {

// The charges that the writer has yet to send to Redis. They go in one call, with the ledger's
// sequence before and after them, so that Redis finds out if it has missed an entry or counted one
// that was never committed. For the writer's thread.
class SharedBooks {
 public:
  struct Charge {
    Hold* hold = nullptr;
    std::unique_ptr<Hold> kept;  // Owns `hold`, if its maker does not outlast the batch.
    Claims outdated;             // Still held, until the charge has been counted.
    Time ended;
    bool is_reported = true;  // Whether it may raise alerts.
  };

  SharedBooks(SharedCounters& counters, const Accounts& accounts)
      : counters_{counters}, accounts_{accounts} {}

  void add(Charge charge, std::int64_t sequence);
  [[nodiscard]] std::size_t size() const { return charges_.size(); }
  // Whether there are charges, or Redis is due for a check.
  [[nodiscard]] bool is_due() const;
  void check_soon() { next_check_ = {}; }
  // Whether Redis might not show all that these claims' grants have paid.
  [[nodiscard]] bool hides_payments(std::span<const Claim> claims) const;
  [[nodiscard]] bool is_connected() const;
  // Gives the charges, with their readings. With no database, a Redis that is out of step stays so.
  std::vector<Charge> send(Database* db, std::int64_t last_sequence, Time now);
  // Gives the holds that it has ended.
  Claims end_batch(Time now);

  // Holds the claim's charge, for an entry that cannot be stored yet.
  void hold_deferred(const Claim& claim, Time now);
  Claims take_deferred() { return deferred_.take(); }

 private:
  SharedCounters& counters_;
  const Accounts& accounts_;
  std::vector<Charge> charges_;
  std::int64_t sequence_before_ = 0;
  absl::flat_hash_set<OwnerId> grants_;
  bool is_checked_ = false;  // In this batch.
  std::chrono::steady_clock::time_point next_check_;
  SummedHolds deferred_;
};

}  // namespace weir
