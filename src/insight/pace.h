#pragma once

#include <optional>
#include <span>

#include "ledger/totals.h"
#include "limits/limit.h"

namespace weir {

// How fast a quota with a fixed window is being spent. It goes by the latest hours and not the
// whole window, so that a loop late in a quiet month is caught.
class Pace {
 public:
  Pace(const Limit& limit, Window window, Time now);

  // Where the rollups that it needs begin.
  [[nodiscard]] Time from() const;
  // When `left` will be gone, to the minute. Empty if it lasts until the reset.
  [[nodiscard]] std::optional<Time> spends(std::int64_t left, std::span<const Rollup> recent) const;

 private:
  const Limit& limit_;
  Window window_;
  Time now_;
  Time start_;
};

}  // namespace weir
