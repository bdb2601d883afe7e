#pragma once

#include "ledger/entry.h"
#include "tokens/price.h"

namespace weir::reconcile {

// A call as it stands.
struct Charge {
  Entry net;                    // With its corrections and its refund.
  std::int64_t amendments = 0;  // How many of those there are.

  // Whether it costs the caller nothing by the rules: it failed or was released.
  [[nodiscard]] bool is_waived() const {
    return net.outcome == Outcome::provider_error || net.outcome == Outcome::refund;
  }
  // Whether a correction has taken all of it back.
  [[nodiscard]] bool is_cancelled() const { return amendments > 0 && net.requests == 0; }
  [[nodiscard]] bool stands() const { return !is_waived() && !is_cancelled(); }
};

// What a call should stand at.
struct Due {
  TokenUsage usage;
  std::string price;
  Nanodollars cost = 0;
  std::int64_t requests = 1;

  static Due at(const Price& price, const TokenUsage& usage) {
    return {usage, price.text, price.cost(usage)};
  }
  static Due nothing_for(const Entry& call) { return {.price = call.price, .requests = 0}; }
};

}  // namespace weir::reconcile
