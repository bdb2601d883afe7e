#pragma once

#include <atomic>

#include "quota/bookkeeper.h"

namespace weir {

// Keeps in memory the entries that SQLite failed to store, until it takes writes again.
// Thread-safe.
class Arrears {
 public:
  Arrears(Store& store, Bookkeeper& bookkeeper) : store_{store}, bookkeeper_{bookkeeper} {}

  void add(Entry entry);
  // Until then, quotas read from the ledger fall short.
  [[nodiscard]] bool are_paid() const { return waiting_ == 0; }

 private:
  Task<> pay(Entry entry);

  Store& store_;
  Bookkeeper& bookkeeper_;
  std::atomic<std::int64_t> waiting_ = 0;
};

}  // namespace weir
