#pragma once

#include <vector>

#include "accounts/record.h"

namespace weir {

struct Spender {
  OwnerId owner = kNobody;
  Nanodollars cost = 0;
  std::int64_t tokens = 0;
  std::int64_t requests = 0;
};

struct SpenderSearch {
  Kind kind = Kind::key;  // Of an owner.
  Time from;              // Both on the edge of a bucket.
  Time to;
  std::int64_t limit = 0;
  std::int64_t Spender::* rank = &Spender::cost;
};

// The owners that used most, up to the latest charge in the snapshot.
std::vector<Spender> top_spenders(Database& db, const SpenderSearch& search);

}  // namespace weir
