#pragma once

#include <cstdint>

#include "accounts/caller.h"
#include "storage/store.h"

namespace weir {

// A quota's state at one moment.
struct QuotaNews {
  const Party& party;
  const Limit& limit;
  // The fixed window; for other algorithms, the one that a fixed window would have.
  Window window;
  std::int64_t allowance = 0;  // The limit plus what is granted.
  std::int64_t used = 0;
  std::int64_t percent = 0;
  Time resets_at;
  Time now;
};

// Hears about quotas on the store's writer thread, inside the transaction of the charge.
class QuotaObserver {
 public:
  virtual ~QuotaObserver() = default;
  // A charge took `used` into another whole percent of the allowance.
  virtual void on_progress(Transaction& transaction, const QuotaNews& news) = 0;
  // A call was refused with at most a tenth of the quota left. Reported about once a minute.
  virtual void on_exhausted(Transaction& transaction, const QuotaNews& news) = 0;
};

}  // namespace weir
