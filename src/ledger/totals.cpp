#include "ledger/totals.h"

#include <algorithm>

#include "limits/calendar.h"

namespace weir {

Nanodollars add_money(Nanodollars left, Nanodollars right) {
  return std::clamp(left + right, -kMoneySumMax, kMoneySumMax);
}

Time bucket_of(Time time) { return time - time.time_since_epoch() % kBucketWidth; }

Totals& Totals::operator+=(const Totals& other) {
  requests += other.requests;
  input += other.input;
  cached += other.cached;
  output += other.output;
  reasoning += other.reasoning;
  cost = add_money(cost, other.cost);
  paid = add_money(paid, other.paid);
  discount += other.discount;
  return *this;
}

}  // namespace weir
