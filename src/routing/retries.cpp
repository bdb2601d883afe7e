#include "routing/retries.h"

#include <algorithm>

namespace weir {

Micros backoff(std::int64_t retry, Micros asked, std::uint64_t random) {
  constexpr Micros kFirst = std::chrono::milliseconds{250};
  constexpr std::int64_t kDoublingsMax = 5;
  const Micros half = kFirst * (1 << std::min(retry, kDoublingsMax)) / 2;
  return std::max(asked, half) + Micros{random % half.count()};
}

void RetryBudget::note_call() { saved_ = std::min(saved_ + 15, 50 * kRetry); }

bool RetryBudget::try_spend() {
  if (saved_ < kRetry) return false;
  saved_ -= kRetry;
  return true;
}

}  // namespace weir
