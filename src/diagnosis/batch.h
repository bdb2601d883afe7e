#pragma once

#include <absl/container/node_hash_map.h>

#include <array>
#include <vector>

#include "diagnosis/charge.h"
#include "diagnosis/subject.h"
#include "diagnosis/trend.h"

namespace weir {

struct UsageShift {
  Subject subject;
  Trend::Shift shift;
  Time time;
};

// The breakdowns of the entries in (after, through], until they are stored. An entry goes into one
// breakdown here, and reaches each of its subjects only when the batch is read.
class Batch {
 public:
  // One breakdown, for one of its subjects.
  struct Share {
    Time bucket;
    std::int64_t subject = 0;
    const Breakdown* breakdown = nullptr;
  };

  explicit Batch(std::int64_t after) : after{after}, through{after} {}

  Breakdown& breakdown_for(const Charge& charge);
  // By bucket, then subject.
  [[nodiscard]] std::vector<Share> shares() const;
  [[nodiscard]] std::vector<Share> shares_of(std::int64_t subject, Time from, Time to) const;

  [[nodiscard]] std::size_t size() const { return breakdowns_.size(); }
  [[nodiscard]] bool is_full() const;

  std::int64_t after;
  std::int64_t through;
  std::vector<UsageShift> shifts;

 private:
  using Subjects = std::array<std::int64_t, 5>;  // kNobody where there is none.

  absl::node_hash_map<std::pair<std::int64_t, Subjects>, Breakdown> breakdowns_;
};

}  // namespace weir
