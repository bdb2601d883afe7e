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
  cost += other.cost;
  paid += other.paid;
  return *this;
}

}  // namespace weir
