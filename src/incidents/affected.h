#pragma once

#include <absl/container/inlined_vector.h>

#include "accounts/directory.h"
#include "incidents/periods.h"

namespace weir::incidents {

// What happened inside an incident's range.
struct Harm {
  std::int64_t requests = 0;
  std::int64_t failed = 0;
  std::int64_t refused = 0;
  std::int64_t tokens = 0;
  Nanodollars cost = 0;

  Harm& operator+=(const Harm& other) {
    requests += other.requests;
    failed += other.failed;
    refused += other.refused;
    tokens += other.tokens;
    add_money_to(cost, other.cost);
    return *this;
  }
};

// An owner with use or refusals in an incident.
struct Affected {
  OwnerId id = kNobody;
  OwnerFacts facts;
  const Periods* periods = nullptr;
  Harm harm;
  // Of its calls in the incident. A call that was shed unread has a model with no name.
  absl::InlinedVector<const std::string*, 2> models;
  absl::InlinedVector<const std::string*, 2> plans;

  // What the strategy may give back, by model and then by time. Empty if it reverses nothing.
  std::vector<Piece> pieces;
  std::int64_t changes = 0;  // Grows with each call or charge that is added to the above.
  bool has_receipt = false;
  bool was_given = false;
  bool is_outdated = false;  // Another compensation has changed its charges since they were read.
};

}  // namespace weir::incidents
