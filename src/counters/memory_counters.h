#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <mutex>

#include "counters/counters.h"
#include "counters/roster.h"

namespace weir {

// The counters of a single node.
class MemoryCounters final : public Counters {
 public:
  Task<bool> hold(std::span<Claim> claims, Time now) override;
  Task<> read(std::span<Claim> claims, Time now) override;
  void release(std::span<Claim> claims, Time now) override;
  void settle(std::span<Claim> claims, Time ended, Time now) override;
  void peek(std::span<Claim> claims, Time now) override;
  void set_level(Claim& claim, const CellState& rebuilt, std::int64_t through, Time now) override;
  void forget_quotas() override;
  std::string checkpoint(Time now) override;
  void restore(std::string_view checkpoint) override;

  // hold(), for a caller with no event loop.
  bool hold_now(std::span<Claim> claims, Time now);
  // Repeats what another store did for a claim that it took.
  void take(const Claim& claim, Time now);
  // Claims that would hold all that is held. They know no more of a cell than its id and `until`.
  std::vector<Claim> holds();

 private:
  // Many small maps, so that growing or sweeping one holds the lock only briefly.
  static constexpr std::size_t kShards = 256;
  using Shard = absl::flat_hash_map<CellId, CellState>;
  using Shards = std::array<Shard, kShards>;

  static Shard& shard_of(Shards& shards, CellId id);
  CellState& state_of(const Cell& cell, Time now);
  Roster& roster_of(CellId id, Time now);
  void make_room(std::span<const Claim> claims, Time now);
  void read_one(Claim& claim, Time now);
  void leave_roster(Claim& claim, Time active_until, Time now);
  void save_rosters(std::vector<std::int64_t>& words, Time now);

  std::mutex mutex_;
  Shards rates_;
  Shards quotas_;
  absl::flat_hash_map<CellId, Roster> rosters_;
  std::array<std::size_t, kShards> sweep_at_{};  // Sizes, of a shard's rates and quotas together.
  std::size_t next_quota_sweep_ = 0;
};

}  // namespace weir
