#include "counters/memory_counters.h"

#include <bit>
#include <utility>

namespace weir {
namespace {

constexpr std::size_t kQuotaShardsPerSweep = 8;

static_assert(std::endian::native == std::endian::little, "checkpoints are little-endian words");

void give_back(CellState& state, Claim& claim) {
  if (std::exchange(claim.taken, false) && !claim.spent_at_once) {
    state.hold(claim.cell, -claim.amount);
  }
}

}  // namespace

MemoryCounters::Shard& MemoryCounters::shard_of(Shards& shards, CellId id) {
  return shards[static_cast<std::uint64_t>(id.owner) % kShards];
}

CellState& MemoryCounters::state_of(const Cell& cell, Time now) {
  CellState& state = shard_of(cell.from_ledger ? quotas_ : rates_, cell.id)[cell.id];
  state.advance(cell, now);
  return state;
}

Task<bool> MemoryCounters::hold(std::span<Claim> claims, Time now) {
  co_return hold_now(claims, now);
}

bool MemoryCounters::hold_now(std::span<Claim> claims, Time now) {
  const std::scoped_lock lock{mutex_};
  bool all_fit = true;
  for (Claim& claim : claims) {
    const CellState& state = state_of(claim.cell, now);
    claim.reading = state.read(claim.cell, now);
    const std::int64_t excess = claim.excess();
    claim.fits_at = excess > 0 ? state.freed_at(claim.cell, excess, now) : Time{};
    all_fit &= claim.reading.known && claim.has_headroom() && (excess <= 0 || !claim.binding);
  }
  if (!all_fit) return false;
  for (Claim& claim : claims) {
    claim.taken = claim.cell.from_ledger || claim.excess() <= 0;
    if (!claim.taken) continue;
    CellState& state = state_of(claim.cell, now);
    if (claim.spent_at_once) {
      state.charge(claim.cell, claim.amount, now, now);
      claim.reading = state.read(claim.cell, now);
    } else {
      state.hold(claim.cell, claim.amount);
      claim.reading.held += claim.amount;
    }
  }
  return true;
}

Task<> MemoryCounters::read(std::span<Claim> claims, Time now) {
  peek(claims, now);
  co_return;
}

void MemoryCounters::peek(std::span<Claim> claims, Time now) {
  const std::scoped_lock lock{mutex_};
  for (Claim& claim : claims) claim.reading = state_of(claim.cell, now).read(claim.cell, now);
}

void MemoryCounters::release(std::span<Claim> claims, Time now) {
  const std::scoped_lock lock{mutex_};
  for (Claim& claim : claims) give_back(state_of(claim.cell, now), claim);
}

void MemoryCounters::settle(std::span<Claim> claims, Time ended, Time now) {
  const std::scoped_lock lock{mutex_};
  for (Claim& claim : claims) {
    CellState& state = state_of(claim.cell, now);
    give_back(state, claim);
    state.charge(claim.cell, claim.charge, ended, now);
    claim.reading = state.read(claim.cell, now);
  }
}

void MemoryCounters::set_level(Claim& claim, const CellState& rebuilt, Time now) {
  const std::scoped_lock lock{mutex_};
  CellState& state = state_of(claim.cell, now);
  state.adopt_level(claim.cell, rebuilt, now);
  claim.reading = state.read(claim.cell, now);
}

void MemoryCounters::forget_quotas() {
  const std::scoped_lock lock{mutex_};
  for (Shard& shard : quotas_) {
    for (auto& [id, state] : shard) state.forget_level();
  }
}

std::string MemoryCounters::checkpoint(Time now) {
  const auto drop_idle = [now](Shard& shard) {
    absl::erase_if(shard, [now](const auto& cell) { return cell.second.is_idle(now); });
  };
  for (std::size_t i = 0; i < kQuotaShardsPerSweep; ++i) {
    const std::scoped_lock lock{mutex_};
    drop_idle(quotas_[next_quota_sweep_++ % kShards]);
  }
  std::vector<std::int64_t> words;
  for (Shard& shard : rates_) {
    const std::scoped_lock lock{mutex_};
    drop_idle(shard);
    for (const auto& [id, state] : shard) {
      words.insert(words.end(), {id.owner, static_cast<std::int64_t>(id.name)});
      state.save(words);
    }
  }
  const auto bytes = std::as_bytes(std::span{words});
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void MemoryCounters::restore(std::string_view checkpoint) {
  std::vector<std::int64_t> all_words(checkpoint.size() / sizeof(std::int64_t));
  checkpoint.copy(reinterpret_cast<char*>(all_words.data()), std::span{all_words}.size_bytes());
  const std::scoped_lock lock{mutex_};
  for (std::span<const std::int64_t> words = all_words; words.size() > 2;) {
    const CellId id{words[0], static_cast<std::uint64_t>(words[1])};
    words = words.subspan(2);
    shard_of(rates_, id)[id] = CellState::restore(words);
  }
}

}  // namespace weir
