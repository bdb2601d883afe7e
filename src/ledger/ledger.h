#pragma once

#include <vector>

#include "ledger/entry.h"
#include "ledger/totals.h"
#include "storage/store.h"

namespace weir {

class Ledger {
 public:
  // An owner's use in the buckets that start in [from, to), up to the latest charge. A bucket and
  // model may come more than once, and the order is not defined.
  Task<Result<std::vector<Rollup>>> usage(OwnerId owner, Time from, Time to);
};

}  // namespace weir
