#pragma once

#include <cstdint>

#include "core/time.h"

namespace weir {

// The pause before retry number `retry`, from 0. It is never shorter than `asked`.
Micros backoff(std::int64_t retry, Micros asked, std::uint64_t random);

// Lets retries add 15% to a model's calls, so that they cannot multiply the load on a provider
// that is already failing.
class RetryBudget {
 public:
  void note_call();
  [[nodiscard]] bool try_spend();

 private:
  static constexpr int kRetry = 100;
  int saved_ = 10 * kRetry;
};

}  // namespace weir
