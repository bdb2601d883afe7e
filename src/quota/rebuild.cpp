#include "quota/rebuild.h"

#include <absl/container/btree_map.h>

#include <algorithm>
#include <optional>

#include "quota/claims.h"

namespace weir {
namespace {

struct Use {
  Totals totals;
  Time last_admission;
};

// A refund shares its bucket with its charge, so the two cancel here.
absl::btree_map<Time, Use> use_by_bucket(const Claim& claim, const std::vector<Rollup>& rollups) {
  absl::btree_map<Time, Use> uses;
  for (const Rollup& rollup : rollups) {
    if (claim.role == Claim::Role::limit && !claim.limit->covers(rollup.model)) continue;
    // Compensation sums many buckets in one, so only a whole window is sure not to be negative.
    Use& use = uses[claim.cell.kind == Cell::Kind::window ? rollups.front().bucket : rollup.bucket];
    use.totals += rollup.totals;
    use.last_admission = std::max(use.last_admission, rollup.last_admission);
  }
  return uses;
}

}  // namespace

Window span_to_read(const Claim& claim, const Party& party, Time time) {
  // A bucket that was kept full still shows use from any time ago.
  if (claim.role == Claim::Role::grant_total || claim.cell.kind == Cell::Kind::draining) {
    return {kEpoch, kNever};
  }
  const Period per = claim.limit->per;
  if (claim.cell.kind == Cell::Kind::window) return party.terms->calendar.window(per, time);
  return {std::max(kEpoch, time - 2 * per.length()), kNever};
}

CellState rebuild_level(const Claim& claim, const Party& party, const Ledger& ledger, Database& db,
                        Time time) {
  const Window span = span_to_read(claim, party, time);
  return level_from(ledger.usage(db, claim.cell.id.owner, span.start, span.end), claim, party,
                    time);
}

CellState level_from(const std::vector<Rollup>& rollups, const Claim& claim, const Party& party,
                     Time time) {
  Cell cell = claim.cell;
  cell.from_ledger = false;  // So that the state takes charges while it is being built.
  CellState state;
  std::optional<CellState> before_future_use;
  for (const auto& [bucket, use] : use_by_bucket(claim, rollups)) {
    // What a grant paid raises the allowance, so for it the earliest time is the strict one.
    const Time used_at = claim.role == Claim::Role::limit ? use.last_admission : bucket;
    if (cell.kind == Cell::Kind::sliding) {
      cell.until = cell_for(*claim.limit, cell.id.owner, party.terms->calendar, used_at).until;
    }
    if (cell.kind == Cell::Kind::draining && bucket > time && !before_future_use) {
      before_future_use = state;
    }
    state.advance(cell, cell.kind == Cell::Kind::draining ? used_at : std::min(used_at, time));
    state.charge(cell, measure(claim, use.totals), used_at, used_at);
  }
  state.advance(cell, time);
  // The way to a use under a clock that was ahead must not drain what has been used by now.
  if (before_future_use) {
    before_future_use->advance(cell, time);
    const auto drained = before_future_use->read(cell, time).level - state.read(cell, time).level;
    if (drained > 0) state.charge(cell, drained, time, time);
  }
  return state;
}

}  // namespace weir
