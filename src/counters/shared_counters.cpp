#include "counters/shared_counters.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/log.h"
#include "counters/shards.h"
#include "http/event_loop.h"

namespace weir {
namespace {

using operations::Operation;
using Errand = Shards::Errand;
using Turn = Shards::Turn;

constexpr Micros kRecoveryRecheck = std::chrono::milliseconds{20};
constexpr int kClaimsPerCall = 2000;
// One for each sixth of a Redis Cluster's slots.
constexpr std::array kShardTags{3, 11, 64, 1, 13, 66};

std::string key_of(std::string_view name, int tag) {
  return fmt::format("weir:{}:{{{}}}", name, tag);
}

Error unusable(const Error& error) {
  return {Cause::storage_unavailable, "cannot use Redis: " + error.message};
}

// Sends an operation, and resumes with its errand once that is over.
struct RoundTrip : std::suspend_always {
  RoundTrip(Shards& shards, Operation operation, std::span<Claim> claims)
      : shards{shards}, operation{operation}, claims{claims} {}

  bool await_suspend(std::coroutine_handle<> owner) {
    errand.loop = &Loop::current();
    errand.owner = owner;
    Turn turn{shards};
    turn.send(operation, claims, &errand);
    turn.wake_after(*errand.loop);
    return errand.parts > 0;
  }

  Shards& shards;
  Operation operation;
  std::span<Claim> claims;
  Errand errand;
};

// Rates drain at one node's part of their pace, and the other nodes' part of the room is taken. A
// call that is larger than a share runs alone.
Claims share_of(std::span<const Claim> claims, int nodes) {
  Claims share{claims.begin(), claims.end()};
  for (Claim& claim : share) {
    if (claim.cell.from_ledger) continue;
    claim.cell.drain_period *= nodes;
    const std::int64_t own = std::max((claim.capacity + nodes - 1) / nodes, claim.amount);
    claim.reserved = std::max<std::int64_t>(0, claim.capacity - own);
  }
  return share;
}

void copy_answers(const Claims& share, std::span<Claim> claims) {
  for (std::size_t i = 0; i < claims.size(); ++i) {
    const Cell cell = claims[i].cell;
    claims[i] = share[i];
    claims[i].cell = cell;
  }
}

// A hold of a window that has closed is not among those held.
void leave_out(Reading& reading, std::int64_t held) {
  reading.held -= std::min(reading.held, held);
}

Operation settling(Time ended, Time now) {
  return {operations::Code::settle, now, ended.time_since_epoch().count()};
}

}  // namespace

std::string_view name_of(SharedCounters::State state) {
  constexpr std::array<std::string_view, 3> kNames{"connected", "recovering", "away"};
  return kNames.at(static_cast<std::size_t>(state));
}

Result<std::unique_ptr<SharedCounters>> SharedCounters::open(const redis::Settings& settings,
                                                             std::string_view name) {
  std::vector<std::string> keys{key_of(name, kShardTags.front())};
  Result<bool> is_cluster = Error{};
  const auto probe = [&]() -> Task<> {
    redis::Locator locator{settings};
    for (std::size_t untried = settings.servers.size(); untried > 0 && !is_cluster; --untried) {
      const auto primary = co_await locator.find(keys.front(), http::from_now(settings.timeout));
      is_cluster = primary ? Result<bool>{primary->is_cluster} : primary.error();
    }
  };
  std::thread{[&] { http::run_on_new_loop(probe); }}.join();
  if (!is_cluster) return unusable(is_cluster.error());
  while (*is_cluster && keys.size() < kShardTags.size()) {
    keys.push_back(key_of(name, kShardTags.at(keys.size())));
  }
  auto shards = std::make_unique<Shards>(settings, keys);
  if (const Result<> started = shards->start(); !started) return unusable(started.error());
  return std::unique_ptr<SharedCounters>{
      new SharedCounters{std::move(shards), settings.admits_in_outage}};
}

SharedCounters::SharedCounters(std::unique_ptr<Shards> shards, bool admits_in_outage)
    : shards_{std::move(shards)}, admits_in_outage_{admits_in_outage} {}

SharedCounters::~SharedCounters() = default;

Task<bool> SharedCounters::is_reachable() {
  State state = shards_->state();
  for (; state == State::recovering; state = shards_->review_state()) {
    co_await sleep_for(kRecoveryRecheck);
  }
  co_return state == State::connected;
}

Task<bool> SharedCounters::hold(std::span<Claim> claims, Time now) {
  if (claims.empty()) co_return true;
  while (true) {
    const bool is_there = co_await is_reachable();
    for (Claim& claim : claims) claim.is_blind = !is_there && !admits_in_outage_;
    if (!is_there) co_return hold_share(claims, now);
    RoundTrip trip{*shards_, {operations::Code::hold, now}, claims};
    co_await trip;
    if (!trip.errand.has_failed && !trip.errand.is_refused) co_return true;
    undo_partial_hold(claims, now);
    if (!trip.errand.has_failed) co_return false;
  }
}

// On a Redis Cluster, one shard may have held while another refused.
void SharedCounters::undo_partial_hold(std::span<Claim> claims, Time now) {
  for (Claim& claim : claims) {
    if (!claim.taken) continue;
    claim.charge = claim.spent_at_once ? -claim.amount : 0;
    settle_unseen({&claim, 1}, now);
    claim.charge = 0;
  }
}

bool SharedCounters::hold_share(std::span<Claim> claims, Time now) {
  ++local_decisions_;
  Claims share = share_of(claims, shards_->nodes());
  Turn turn{*shards_};
  const bool held = shards_->own().hold_now(share, now);
  copy_answers(share, claims);
  for (Claim& claim : claims) {
    if (claim.taken) turn.send({operations::Code::take, now}, {&claim, 1});
  }
  return held;
}

void SharedCounters::read_share(std::span<Claim> claims, Time now) {
  Claims share = share_of(claims, shards_->nodes());
  shards_->own().peek(share, now);
  copy_answers(share, claims);
}

Task<> SharedCounters::read(std::span<Claim> claims, Time now) {
  while (true) {
    const bool is_there = co_await is_reachable();
    if (!is_there) co_return read_share(claims, now);
    RoundTrip trip{*shards_, {operations::Code::read, now}, claims};
    co_await trip;
    if (!trip.errand.has_failed) co_return;
  }
}

void SharedCounters::peek(std::span<Claim> claims, Time now) {
  if (state() == State::connected) {
    Errand errand;
    Turn turn{*shards_};
    turn.send({operations::Code::read, now}, claims, &errand);
    turn.wait(errand);
    if (!errand.has_failed) return leave_out_lingering(claims);
  }
  read_share(claims, now);
  leave_out_lingering(claims);
}

void SharedCounters::set_level(Claim& claim, const CellState& rebuilt, std::int64_t through,
                               Time now) {
  if (state() == State::connected) {
    CellState level;
    level.adopt_level(claim.cell, rebuilt, now);
    Errand errand;
    Turn turn{*shards_};
    turn.send({operations::Code::set_level, now, through}, {&claim, 1}, &errand, &level);
    turn.wait(errand);
    if (!errand.has_failed) return leave_out_lingering({&claim, 1});
  }
  shards_->own().set_level(claim, rebuilt, through, now);
  leave_out_lingering({&claim, 1});
}

void SharedCounters::settle_own(std::span<Claim> claims, Time ended, Time now) {
  if (state() == State::connected) return shards_->own().settle(claims, ended, now);
  Claims share = share_of(claims, shards_->nodes());
  shards_->own().settle(share, ended, now);
  copy_answers(share, claims);
}

void SharedCounters::settle(std::span<Claim> claims, Time ended, Time now) {
  Errand errand;
  Turn turn{*shards_};
  turn.send(settling(ended, now), claims, &errand);
  settle_own(claims, ended, now);
  turn.wait(errand);
}

void SharedCounters::settle_unseen(std::span<Claim> claims, Time now) {
  Claims own{claims.begin(), claims.end()};
  Turn turn{*shards_};
  turn.send(settling(now, now), claims);
  settle_own(own, now, now);
  for (Claim& claim : claims) {
    if (std::exchange(claim.taken, false) && !claim.spent_at_once)
      claim.reading.held -= claim.amount;
    claim.reading.level += claim.charge;
  }
}

void SharedCounters::release(std::span<Claim> claims, Time now) {
  for (Claim& claim : claims) claim.charge = 0;
  settle_unseen(claims, now);
}

void SharedCounters::take(Claim& claim, Time now) {
  Turn turn{*shards_};
  claim.taken = true;
  turn.send({operations::Code::take, now}, {&claim, 1});
  shards_->own().take(claim, now);
}

void SharedCounters::raise(Claim& claim, Time now) {
  Turn{*shards_}.send({operations::Code::raise, now}, {&claim, 1});
}

void SharedCounters::forget_quotas() {
  shards_->own().forget_quotas();
  Turn turn{*shards_};
  for (std::size_t shard = 0; shard < shards_->count(); ++shard) {
    turn.send_to(shard, {operations::Code::forget});
  }
}

std::string SharedCounters::checkpoint(Time now) {
  shards_->own().checkpoint(now);
  return {};
}

void SharedCounters::tidy(std::uint64_t config, Time now) {
  shards_->set_config(operations::short_id(config));
  // Without Redis, only the ledger tells of the other nodes' charges.
  if (state() != State::connected) shards_->own().forget_quotas();
  Turn turn{*shards_};
  for (std::size_t shard = 0; shard < shards_->count(); ++shard) {
    turn.send_to(shard, {operations::Code::sweep, now});
  }
}

void SharedCounters::book(std::span<const Settlement> settlements, std::int64_t before,
                          std::int64_t after, Time now, const Recount& recount) {
  Errand errand;
  errand.sequences.resize(shards_->count());
  std::vector<std::int64_t> joins;
  std::vector<std::pair<Claim*, std::int64_t>> lingering_at_reading;
  {
    Turn turn{*shards_};
    for (std::size_t shard = 0; shard < shards_->count(); ++shard) {
      turn.send_to(shard, {operations::Code::advance, now, before, after}, &errand);
      joins.push_back(turn.joins(shard));
    }
    for (const auto& [claims, ended] : settlements) {
      for (Claim& claim : claims) {
        if (!claim.cell.from_ledger) continue;
        if (std::exchange(claim.taken, false)) lingering_.add(claim.cell, claim.amount);
        lingering_at_reading.emplace_back(&claim, lingering_.on(claim.cell));
      }
      turn.send(settling(ended, now), claims, &errand);
      settle_own(claims, ended, now);
    }
    turn.wait(errand);
  }
  for (const auto& [claim, amount] : lingering_at_reading) leave_out(claim->reading, amount);
  if (!recount) return;

  std::map<std::int64_t, std::vector<PastUse>> recounted;
  for (std::size_t shard = 0; shard < shards_->count(); ++shard) {
    const std::optional<std::int64_t> found = errand.sequences[shard];
    if (!found) continue;
    if (*found != before) {
      const auto [uses, is_new] = recounted.try_emplace(*found);
      // Also for a shard that is ahead: a node that has lost the lock fails here, and leaves it so.
      if (is_new) uses->second = recount(*found);
      if (!catch_up(shard, uses->second, *found, after, now)) continue;
    }
    Turn{*shards_}.confirm(shard, joins[shard]);
  }
  if (recounted.empty()) return;
  ++rebuilds_;
  // While one node is cut off from Redis, the others find this at every commit.
  if (now - rebuild_logged_at_ < std::chrono::seconds{1}) return;
  rebuild_logged_at_ = now;
  log::info("Redis had counted through entry {} and the ledger through {}: counters are rebuilt",
            recounted.begin()->first, before);
}

void SharedCounters::leave_out_lingering(std::span<Claim> claims) const {
  for (Claim& claim : claims) leave_out(claim.reading, lingering_.on(claim.cell));
}

// It waits, so that a caller who goes on to another node finds its hold gone.
Claims SharedCounters::end_lingering(Time now) {
  Claims claims = lingering_.take();
  for (std::span<Claim> left = claims; !left.empty();) {
    const std::span<Claim> some = left.first(std::min<std::size_t>(left.size(), kClaimsPerCall));
    settle(some, now, now);
    left = left.subspan(some.size());
  }
  return claims;
}

bool SharedCounters::catch_up(std::size_t shard, std::vector<PastUse>& uses, std::int64_t from,
                              std::int64_t to, Time now) {
  Errand errand;
  errand.sequences.resize(shards_->count());
  Turn turn{*shards_};
  for (auto& [claim, ended] : uses) {
    if (shards_->index_of(claim) != shard) continue;
    turn.send(settling(ended, now), {&claim, 1}, &errand);
    if (errand.parts == kClaimsPerCall) turn.wait(errand);
    if (errand.has_failed) return false;
  }
  turn.send_to(shard, {operations::Code::advance, now, from, to}, &errand);
  turn.wait(errand);
  return !errand.has_failed && errand.sequences[shard] == from;
}

bool SharedCounters::needs_check() const { return shards_->needs_check(); }

const Clock& SharedCounters::clock() const { return shards_->clock(); }

SharedCounters::State SharedCounters::state() const { return shards_->state(); }

SharedCounters::Health SharedCounters::health() const {
  Health health = shards_->health();
  health.rebuilds = rebuilds_;
  health.local_decisions = local_decisions_;
  return health;
}

}  // namespace weir
