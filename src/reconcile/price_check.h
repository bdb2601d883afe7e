#pragma once

#include <map>

#include "reconcile/scan.h"

namespace weir::reconcile {

// Checks that each call's cost is its tokens at its price, and counts the calls as checked.
class PriceCheck {
 public:
  explicit PriceCheck(Run& run) : run_{run} {}

  // For a call that another check has found fault with.
  void count(const Charge& charge);
  // False if the cost is wrong.
  bool check(const Charge& charge);
  // Notes the models that were charged at a price no longer in force, which may well be right.
  void finish();

 private:
  Run& run_;
  std::map<std::string, std::int64_t> at_former_prices_;
};

}  // namespace weir::reconcile
