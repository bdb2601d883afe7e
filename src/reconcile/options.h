#pragma once

#include <optional>
#include <string>

#include "ledger/entry.h"
#include "tokens/price_list.h"

namespace weir::reconcile {

// Admission times in [from, to).
struct Span {
  Time from = kEpoch;
  Time to = kNever;

  [[nodiscard]] bool holds(Time time) const { return from <= time && time < to; }
  [[nodiscard]] bool is_empty() const { return from >= to; }
  [[nodiscard]] Span widened(Micros margin) const {
    return {std::max(kEpoch, from - margin), std::min(kNever, to + margin)};
  }
  [[nodiscard]] Span within(Span other) const {
    return {std::max(from, other.from), std::min(to, other.to)};
  }
  void include(Time time) { *this = {std::min(from, time), std::max(to, time + Micros{1})}; }
};

// For include() to start from.
inline constexpr Span kNoSpan{kNever, kEpoch};

struct Options {
  std::optional<Time> from;
  std::optional<Time> to;
  std::string model;  // Empty: all.
  bool apply = false;
  bool undercharges = false;
  bool complete = false;      // Whether the log lists every call of the span.
  std::int64_t limit = 1000;  // Findings to list, of each kind.
  bool scheduled = false;

  [[nodiscard]] Span span() const { return {from.value_or(kEpoch), to.value_or(kNever)}; }
  [[nodiscard]] bool covers(const Entry& entry) const {
    return span().holds(entry.id.time) && (model.empty() || entry.model == model);
  }
};

struct Repricing {
  PriceOverrides prices;      // Empty: those in force.
  std::string charged_price;  // Only calls that stand at this Price::text.
  std::string service_tier;   // For calls whose price does not show theirs.
};

}  // namespace weir::reconcile
