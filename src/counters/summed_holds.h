#pragma once

#include <absl/container/flat_hash_map.h>

#include <utility>

#include "limits/claim.h"

namespace weir {

// Holds that have been taken, as one claim for each cell and window.
class SummedHolds {
 public:
  void add(const Cell& cell, std::int64_t amount) {
    const auto sum = sums_.try_emplace(name_of(cell), Claim{.cell = cell, .taken = true}).first;
    sum->second.amount += amount;
    if (cell.kind == Cell::Kind::sliding) in_all_slots_[cell.id] += amount;
  }

  // Their part in a reading of the cell.
  [[nodiscard]] std::int64_t on(const Cell& cell) const {
    if (const auto all = in_all_slots_.find(cell.id); all != in_all_slots_.end())
      return all->second;
    const auto sum = sums_.find(name_of(cell));
    return sum == sums_.end() ? 0 : sum->second.amount;
  }

  Claims take() {
    in_all_slots_.clear();
    Claims claims;
    for (const auto& [name, claim] : std::exchange(sums_, {})) claims.push_back(claim);
    return claims;
  }

 private:
  using Name = std::pair<CellId, std::int64_t>;
  static Name name_of(const Cell& cell) { return {cell.id, cell.until.time_since_epoch().count()}; }

  absl::flat_hash_map<Name, Claim> sums_;
  absl::flat_hash_map<CellId, std::int64_t> in_all_slots_;  // Of each sliding window.
};

}  // namespace weir
