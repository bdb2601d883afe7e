#include "ledger/totals.h"

#include <algorithm>
#include <limits>

#include "limits/calendar.h"

namespace weir {
namespace {

// One entry can cost kAmountMax, and a sum that wrapped round would open a spent quota.
Nanodollars add_money(Nanodollars left, Nanodollars right) {
  constexpr Nanodollars kMost = std::numeric_limits<Nanodollars>::max();
  return static_cast<Nanodollars>(std::clamp<__int128>(__int128{left} + right, -kMost, kMost));
}

}  // namespace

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
