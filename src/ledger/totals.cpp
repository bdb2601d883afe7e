#include "ledger/totals.h"

#include "limits/calendar.h"

namespace weir {

Time bucket_of(Time time) { return time - time.time_since_epoch() % kBucketWidth; }

Totals& Totals::operator+=(const Totals& other) {
  requests += other.requests;
  input += other.input;
  cached += other.cached;
  output += other.output;
  reasoning += other.reasoning;
  add_money_to(cost, other.cost);
  add_money_to(paid, other.paid);
  discount += other.discount;
  return *this;
}

}  // namespace weir
