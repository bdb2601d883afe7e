#include "limits/claim.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>

namespace weir {
namespace {

// A sliding window errs strict by at most one slot.
constexpr std::int64_t kSlidingSlots = 60;

Cell::Kind kind_of(const Limit& limit) {
  if (limit.unit == Unit::concurrent) return Cell::Kind::window;
  switch (limit.algorithm) {
    case Algorithm::token_bucket:
    case Algorithm::leaky_bucket:
      return Cell::Kind::draining;
    case Algorithm::sliding_window:
      return Cell::Kind::sliding;
    case Algorithm::fixed_window:
      break;
  }
  return Cell::Kind::window;
}

// Checkpoints store this name, so it must not change between releases.
std::uint64_t cell_name(const Limit& limit, Cell::Kind kind) {
  const std::array<std::int32_t, 5> subject{
      static_cast<std::int32_t>(limit.unit), static_cast<std::int32_t>(limit.mode),
      static_cast<std::int32_t>(kind), static_cast<std::int32_t>(limit.per.kind), limit.per.count};
  std::uint64_t name = XXH3_64bits(subject.data(), sizeof subject);
  if (limit.counts_sessions) name = ~name;
  for (const std::string& model : limit.models) name = XXH64(model.data(), model.size(), name);
  return name;
}

}  // namespace

Cell cell_for(const Limit& limit, OwnerId owner, const Calendar& calendar, Time time) {
  const Cell::Kind kind = kind_of(limit);
  Cell cell{.id = {owner, cell_name(limit, kind)},
            .kind = kind,
            .from_ledger = limit.is_quota(),
            .is_transient = limit.per_session};
  if (kind == Cell::Kind::draining) {
    cell.drain_amount = limit.limit;
    cell.drain_period = limit.per.length();
  } else if (kind == Cell::Kind::sliding) {
    cell.drain_period = limit.per.length();  // Here, the window's length.
    const Micros slot = limit.per.length() / kSlidingSlots;
    cell.until = time - time.time_since_epoch() % slot + slot + limit.per.length();
  } else if (limit.unit != Unit::concurrent) {
    cell.until = calendar.window(limit.per, time).end;
  }
  return cell;
}

std::uint64_t fingerprint_of(std::span<const Limit> limits, const Calendar& calendar) {
  const std::string zone = calendar.zone.name();
  const std::int64_t anchor = calendar.anchor ? *calendar.anchor - absl::CivilDay{1} : 0;
  std::uint64_t hash = XXH64(zone.data(), zone.size(), anchor);
  for (const Limit& limit : limits) {
    const std::array<std::uint64_t, 3> words{cell_name(limit, kind_of(limit)),
                                             static_cast<std::uint64_t>(limit.limit),
                                             limit.per_session};
    hash = XXH64(words.data(), sizeof words, hash);
  }
  return hash;
}

}  // namespace weir
