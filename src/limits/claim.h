#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>

#include "limits/cell.h"
#include "limits/limit.h"

namespace weir {

// A session stays active for this long after its last call ends.
inline constexpr Micros kSessionLingers = std::chrono::minutes{5};

// The cell that counts `limit` for an owner, for a call admitted at `time`.
Cell cell_for(const Limit& limit, OwnerId owner, const Calendar& calendar, Time time);
// Equal, in any process, for limits that are counted alike.
std::uint64_t fingerprint_of(std::span<const Limit> limits, const Calendar& calendar);

// What one call asks of one cell, and the cell's answer.
struct Claim {
  enum class Role : std::uint8_t {
    limit,       // Counts a limit.
    grant_paid,  // What `grant` has paid in the window of `limit`.
    grant_total  // What `grant` has paid in all.
  };

  // For the counter store.
  Cell cell;
  std::int64_t capacity = 0;
  std::int64_t amount = 0;              // To hold.
  std::int64_t reserved = 0;            // Room that calls from an earlier window may still take.
  std::int64_t queue_max = kAmountMax;  // The most that may be ahead of it in a leaky bucket.
  std::int64_t charge = 0;              // To add when settling.
  bool binding = true;                  // If it does not fit, nothing at all is held.
  bool spent_at_once = false;           // Goes to the level, and is never given back.
  bool needs_headroom = false;          // The amount is a loose bound: see has_headroom().
  OwnerId session = kNobody;  // Set if the cell counts active sessions: the one that asks.

  // From the counter store.
  Reading reading;
  bool taken = false;
  bool is_blind = false;   // Other nodes' use was out of sight, so it must not be relied on.
  bool is_active = false;  // `session` is counted already, so needs no room.
  std::int64_t epoch = 0;  // Of the reading. Redis starts another when it forgets all levels.
  Time fits_at;            // Set if it does not fit.

  // For the caller.
  Role role = Role::limit;
  std::uint8_t party = 0;
  std::int64_t discount = 0;  // Cached tokens left out of the charge.
  const Limit* limit = nullptr;
  const Grant* grant = nullptr;

  [[nodiscard]] std::int64_t room() const { return capacity - reading.level; }
  [[nodiscard]] std::int64_t in_flight() const { return reading.held + reserved; }
  // How far the level and the holds must fall before it fits.
  [[nodiscard]] std::int64_t excess() const {
    if (is_active) return 0;
    return std::max(in_flight() + amount - room(), reading.level + reading.held - queue_max);
  }
  // Loose holds cannot refuse anyone while together they take under a tenth of the room.
  [[nodiscard]] bool has_headroom() const {
    return !needs_headroom || in_flight() + amount <= room() / 10;
  }
};

using Claims = absl::InlinedVector<Claim, 4>;

}  // namespace weir
