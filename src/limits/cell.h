#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "core/time.h"
#include "core/units.h"

namespace weir {

struct CellId {
  OwnerId owner = kGateway;  // Also the shard tag: an owner's cells always lie together.
  std::uint64_t name = 0;

  bool operator==(const CellId&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const CellId& id) {
    return Hash::combine(std::move(hash), id.owner, id.name);
  }
};

// How one counter behaves at one moment. All four algorithms come down to this, so that a counter
// store needs to know nothing of plans, calendars or prices.
struct Cell {
  enum class Kind : std::uint8_t {
    draining,  // The level falls by drain_amount each drain_period.
    window,    // Only what ends at this `until` counts.
    sliding,   // Everything counts until its own `until`.
  };

  CellId id;
  Kind kind = Kind::window;
  // A quota's level comes from the ledger, and again whenever its edition or window changes.
  bool from_ledger = false;
  bool is_transient = false;  // Callers can make any number of them, so it is kept only briefly.
  std::uint64_t edition = 0;
  Time until = kNever;  // When what is added now stops counting.
  std::int64_t drain_amount = 0;
  Micros drain_period{0};

  [[nodiscard]] Micros time_to_drain(std::int64_t amount) const;
  [[nodiscard]] std::int64_t drained_in(Micros time) const;
};

struct Reading {
  bool known = true;  // False: the level has to be read from the ledger first.
  std::int64_t level = 0;
  std::int64_t held = 0;
  std::int64_t held_earlier = 0;  // By calls admitted in windows that no longer count.
  Time empty_at;                  // When the level will be 0.
};

// What one counter holds. Holds stay apart from the level, so giving one back frees no more than
// it took. Not thread-safe; call advance() before anything else.
class CellState {
 public:
  void advance(const Cell& cell, Time now);
  [[nodiscard]] Reading read(const Cell& cell, Time now) const;
  // When the level will have fallen by `excess`, counting holds as charged.
  [[nodiscard]] Time freed_at(const Cell& cell, std::int64_t excess, Time now) const;

  void hold(const Cell& cell, std::int64_t amount);  // Negative gives it back.
  // Adds use that ended at `when`, which may be long past. Negative refunds it.
  void charge(const Cell& cell, std::int64_t amount, Time when, Time now);

  // Takes its level from a state rebuilt from the ledger, and keeps its own holds.
  void adopt_level(const Cell& cell, const CellState& rebuilt, Time now);
  void forget_level() { known_ = false; }

  // What is held, by the `until` that it was held with.
  [[nodiscard]] std::vector<std::pair<Time, std::int64_t>> holds() const;

  // Whether dropping it would lose nothing, or nothing that the ledger cannot give back.
  [[nodiscard]] bool is_idle(Time now) const;

  // The level without the holds, for a checkpoint. restore() takes its words off the front.
  void save(std::vector<std::int64_t>& words) const;
  static CellState restore(std::span<const std::int64_t>& words);

 private:
  struct Slot {
    Time until;
    std::int64_t level = 0;
    std::int64_t held = 0;
  };

  Slot& slot_for(Time until);
  void drain(const Cell& cell, Time now);
  void follow_clock_step(Micros step);
  [[nodiscard]] bool is_known(const Cell& cell) const;
  static bool counts(const Slot& slot, const Cell& cell, Time now);

  absl::InlinedVector<Slot, 1> slots_;  // By `until`. A draining cell has one.
  Time mark_;               // A window: the known one's end. Others: the time advanced to.
  Micros behind_{0};        // Draining: how far the clock has stepped back and not returned.
  std::int64_t carry_ = 0;  // Progress to the next unit drained, of drain_period.
  Time idle_at_;
  std::uint64_t edition_ = 0;
  bool known_ = false;
};

}  // namespace weir
