#include "quota/rebuild.h"

#include <algorithm>

#include "quota/claims.h"

namespace weir {
namespace {

Window span_to_read(const Claim& claim, const Party& party, Time time) {
  // A bucket that was kept full still shows use from any time ago.
  if (claim.role == Claim::Role::grant_total || claim.cell.kind == Cell::Kind::draining) {
    return {kEpoch, kNever};
  }
  const Period per = claim.limit->per;
  if (claim.cell.kind == Cell::Kind::window) return party.terms->calendar.window(per, time);
  return {std::max(kEpoch, time - 2 * per.length()), kNever};
}

}  // namespace

CellState rebuild_level(const Claim& claim, const Party& party, const Ledger& ledger, Database& db,
                        Time time) {
  const Window span = span_to_read(claim, party, time);
  auto rollups = ledger.usage(db, claim.cell.id.owner, span.start, span.end);
  // A refund shares its bucket with its charge, and must come after it.
  std::ranges::sort(rollups, {}, [](const Rollup& rollup) {
    return std::pair{rollup.bucket, rollup.first_sequence};
  });

  Cell cell = claim.cell;
  cell.from_ledger = false;  // So that the state takes charges while it is being built.
  CellState state;
  Time used_at = kEpoch;
  for (const Rollup& rollup : rollups) {
    if (claim.role == Claim::Role::limit && !claim.limit->covers(rollup.model)) continue;
    used_at = std::max(used_at, std::min(rollup.last_admission, time));
    if (cell.kind == Cell::Kind::sliding) {
      cell.until = cell_for(*claim.limit, cell.id.owner, party.terms->calendar, used_at).until;
    }
    state.advance(cell, used_at);
    state.charge(cell, measure(claim, rollup.totals), used_at, used_at);
  }
  state.advance(cell, time);
  return state;
}

}  // namespace weir
