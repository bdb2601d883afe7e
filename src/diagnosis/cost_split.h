#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "diagnosis/charge.h"

namespace weir {

// What a token of each class cost in one call, in nanodollars. Together they come to its cost.
struct TokenCosts {
  double uncached = 0;
  double cached = 0;
  double output = 0;
};

// Shares a call's cost among its tokens, in the proportions of the price that the entry records.
class CostSplitter {
 public:
  TokenCosts split(const Charge& charge);

 private:
  absl::flat_hash_map<std::string, TokenCosts> prices_;
};

}  // namespace weir
