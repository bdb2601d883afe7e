#include "counters/memory_counters.h"

#include <bit>
#include <limits>
#include <utility>

namespace weir {
namespace {

constexpr std::size_t kQuotaShardsPerSweep = 8;
constexpr std::size_t kCellsWorthSweeping = 8;

// In a checkpoint: the mark, the cell's owner and name, a session, and when it lapses.
constexpr std::int64_t kSeatMark = std::numeric_limits<std::int64_t>::min();
constexpr std::size_t kSeatWords = 5;

static_assert(std::endian::native == std::endian::little, "checkpoints are little-endian words");

bool counts_sessions(const Claim& claim) { return claim.session != kNobody; }

void drop_idle(absl::flat_hash_map<CellId, CellState>& shard, Time now) {
  absl::erase_if(shard, [now](const auto& cell) { return cell.second.is_idle(now); });
}

void add_holds(const absl::flat_hash_map<CellId, CellState>& shard, std::vector<Claim>& claims) {
  for (const auto& [id, state] : shard) {
    for (const auto& [until, amount] : state.holds()) {
      claims.push_back({.cell = {.id = id, .until = until}, .amount = amount});
    }
  }
}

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

Roster& MemoryCounters::roster_of(CellId id, Time now) {
  Roster& roster = rosters_[id];
  roster.advance(now);
  return roster;
}

// Checkpoints come only with charges, but refused calls make transient cells too.
void MemoryCounters::make_room(std::span<const Claim> claims, Time now) {
  for (const Claim& claim : claims) {
    if (!claim.cell.is_transient) continue;
    Shard& rates = shard_of(rates_, claim.cell.id);
    Shard& quotas = shard_of(quotas_, claim.cell.id);
    std::size_t& sweep_at = sweep_at_[&rates - rates_.data()];
    if (rates.size() + quotas.size() < sweep_at) continue;
    drop_idle(rates, now);
    drop_idle(quotas, now);
    sweep_at = 2 * (rates.size() + quotas.size()) + kCellsWorthSweeping;
  }
}

void MemoryCounters::read_one(Claim& claim, Time now) {
  if (counts_sessions(claim)) return roster_of(claim.cell.id, now).read(claim);
  claim.reading = state_of(claim.cell, now).read(claim.cell, now);
}

void MemoryCounters::leave_roster(Claim& claim, Time active_until, Time now) {
  const int calls = std::exchange(claim.taken, false) ? -1 : 0;
  rosters_[claim.cell.id].update(claim.session, calls, active_until);
  read_one(claim, now);
}

Task<bool> MemoryCounters::hold(std::span<Claim> claims, Time now) {
  co_return hold_now(claims, now);
}

bool MemoryCounters::hold_now(std::span<Claim> claims, Time now) {
  const std::scoped_lock lock{mutex_};
  make_room(claims, now);
  bool all_fit = true;
  for (Claim& claim : claims) {
    read_one(claim, now);
    const std::int64_t excess = claim.excess();
    claim.fits_at = Time{};
    if (excess > 0) {
      claim.fits_at = counts_sessions(claim)
                          ? rosters_[claim.cell.id].freed_at(excess, now)
                          : state_of(claim.cell, now).freed_at(claim.cell, excess, now);
    }
    all_fit &= claim.reading.known && claim.has_headroom() && (excess <= 0 || !claim.binding);
  }
  if (!all_fit) return false;
  for (Claim& claim : claims) {
    claim.taken = claim.cell.from_ledger || claim.excess() <= 0;
    if (!claim.taken) continue;
    if (counts_sessions(claim)) {
      rosters_[claim.cell.id].update(claim.session, 1, kEpoch);
      read_one(claim, now);
      continue;
    }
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

void MemoryCounters::take(const Claim& claim, Time now) {
  const std::scoped_lock lock{mutex_};
  make_room({&claim, 1}, now);
  if (counts_sessions(claim)) {
    rosters_[claim.cell.id].update(claim.session, 1, kEpoch);
  } else if (claim.spent_at_once) {
    state_of(claim.cell, now).charge(claim.cell, claim.amount, now, now);
  } else {
    state_of(claim.cell, now).hold(claim.cell, claim.amount);
  }
}

std::vector<Claim> MemoryCounters::holds() {
  const std::scoped_lock lock{mutex_};
  std::vector<Claim> claims;
  for (const Shards* shards : {&rates_, &quotas_}) {
    for (const Shard& shard : *shards) add_holds(shard, claims);
  }
  for (const auto& [id, roster] : rosters_) {
    for (const auto& [session, seat] : roster.seats()) {
      if (seat.calls == 0) continue;
      claims.push_back({.cell = {.id = id}, .amount = seat.calls, .session = session});
    }
  }
  return claims;
}

Task<> MemoryCounters::read(std::span<Claim> claims, Time now) {
  peek(claims, now);
  co_return;
}

void MemoryCounters::peek(std::span<Claim> claims, Time now) {
  const std::scoped_lock lock{mutex_};
  make_room(claims, now);
  for (Claim& claim : claims) read_one(claim, now);
}

void MemoryCounters::release(std::span<Claim> claims, Time now) {
  const std::scoped_lock lock{mutex_};
  for (Claim& claim : claims) {
    if (counts_sessions(claim)) {
      leave_roster(claim, kEpoch, now);
    } else {
      give_back(state_of(claim.cell, now), claim);
    }
  }
}

void MemoryCounters::settle(std::span<Claim> claims, Time ended, Time now) {
  const std::scoped_lock lock{mutex_};
  for (Claim& claim : claims) {
    if (counts_sessions(claim)) {
      leave_roster(claim, claim.charge > 0 ? std::min(ended, now) + kSessionLingers : kEpoch, now);
      continue;
    }
    CellState& state = state_of(claim.cell, now);
    give_back(state, claim);
    state.charge(claim.cell, claim.charge, ended, now);
    claim.reading = state.read(claim.cell, now);
  }
}

void MemoryCounters::set_level(Claim& claim, const CellState& rebuilt, std::int64_t /*through*/,
                               Time now) {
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

void MemoryCounters::save_rosters(std::vector<std::int64_t>& words, Time now) {
  const std::scoped_lock lock{mutex_};
  for (auto& [id, roster] : rosters_) {
    roster.advance(now);
    for (const auto& [session, seat] : roster.seats()) {
      if (seat.until <= now) continue;
      words.insert(words.end(), {kSeatMark, id.owner, static_cast<std::int64_t>(id.name), session,
                                 seat.until.time_since_epoch().count()});
    }
  }
  absl::erase_if(rosters_, [](const auto& cell) { return cell.second.empty(); });
}

std::string MemoryCounters::checkpoint(Time now) {
  for (std::size_t i = 0; i < kQuotaShardsPerSweep; ++i) {
    const std::scoped_lock lock{mutex_};
    drop_idle(quotas_[next_quota_sweep_++ % kShards], now);
  }
  std::vector<std::int64_t> words;
  for (Shard& shard : rates_) {
    const std::scoped_lock lock{mutex_};
    drop_idle(shard, now);
    for (const auto& [id, state] : shard) {
      words.insert(words.end(), {id.owner, static_cast<std::int64_t>(id.name)});
      state.save(words);
    }
  }
  save_rosters(words, now);
  const auto bytes = std::as_bytes(std::span{words});
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void MemoryCounters::restore(std::string_view checkpoint) {
  std::vector<std::int64_t> all_words(checkpoint.size() / sizeof(std::int64_t));
  checkpoint.copy(reinterpret_cast<char*>(all_words.data()), std::span{all_words}.size_bytes());
  const std::scoped_lock lock{mutex_};
  for (std::span<const std::int64_t> words = all_words; words.size() > 2;) {
    if (words[0] == kSeatMark && words.size() >= kSeatWords) {
      rosters_[{words[1], static_cast<std::uint64_t>(words[2])}].update(words[3], 0,
                                                                        Time{Micros{words[4]}});
      words = words.subspan(kSeatWords);
      continue;
    }
    const CellId id{words[0], static_cast<std::uint64_t>(words[1])};
    words = words.subspan(2);
    shard_of(rates_, id)[id] = CellState::restore(words);
  }
}

}  // namespace weir
