#include "counters/shards.h"

#include <algorithm>

#include "core/log.h"

namespace weir {
namespace {

using namespace std::chrono_literals;
using operations::Code;
using operations::Intent;

// An idle node still renews its lease, follows the clock and notices a fault this often.
constexpr Micros kHeartbeat = 200ms;
constexpr Micros kRejoinPause = 100ms;
// After a fault, the time that the other nodes get to state their holds again.
constexpr Micros kGraceForPeers = 1s;
// How long calls wait for a Redis that is there to be checked against the ledger.
constexpr Micros kRecoveryWait = 5s;

}  // namespace

Shards::Turn::~Turn() {
  if (loop_ == nullptr) {
    shards_.wake_shards();
  } else if (shards_.must_be_woken() && std::exchange(shards_.will_wake_, loop_) != loop_) {
    loop_->post([&shards = shards_] {
      const Turn turn{shards};
      shards.will_wake_ = nullptr;
    });
  }
}

void Shards::Turn::send(operations::Operation operation, std::span<Claim> claims, Errand* errand,
                        const CellState* level) {
  operation.second = errand != nullptr ? 1 : 0;
  for (Shard& shard : shards_.shards_) {
    const auto is_here = [&](const Claim& claim) { return shards_.index_of(claim) == shard.index; };
    const auto count = static_cast<std::size_t>(std::ranges::count_if(claims, is_here));
    if (count == 0) continue;
    if (!shard.is_joined) {
      if (errand != nullptr) errand->has_failed = true;
      continue;
    }
    std::string& batch = shard.queued.operations;
    operations::append(batch, operation, count);
    for (const Claim& claim : claims) {
      if (is_here(claim)) operations::append(batch, operation.code, claim);
    }
    if (level != nullptr) operations::append(batch, *level, claims.front().epoch);
    if (errand == nullptr) continue;
    ++errand->parts;
    shard.queued.parts.push_back({errand, operation, claims});
  }
}

void Shards::Turn::send_to(std::size_t shard, operations::Operation operation, Errand* errand) {
  Shard& to = shards_.shards_[shard];
  if (!to.is_joined) return;
  operations::append(to.queued.operations, operation, 0);
  if (errand == nullptr) return;
  ++errand->parts;
  to.queued.parts.push_back({errand, operation, {}});
}

void Shards::Turn::wait(const Errand& errand) {
  shards_.wake_shards();
  shards_.answered_.wait(lock_, [&] { return errand.parts == 0; });
}

void Shards::Turn::confirm(std::size_t shard, std::int64_t joins) {
  Shard& checked = shards_.shards_[shard];
  if (checked.is_checked || checked.joins != joins) return;
  checked.is_checked = true;
  shards_.update_state();
}

std::int64_t Shards::Turn::joins(std::size_t shard) const { return shards_.shards_[shard].joins; }

Shards::Shards(const redis::Settings& settings, const std::vector<std::string>& keys) {
  for (const std::string& key : keys) shards_.push_back({shards_.size(), {settings, key}});
}

Result<> Shards::start() {
  serving_ = shards_.size();
  thread_ = std::thread{[this] {
    loop_->run([this] {
      for (Shard& shard : shards_) spawn(serve(shard));
    });
  }};
  std::unique_lock lock{mutex_};
  answered_.wait(lock, [this] {
    return !problem_.empty() ||
           std::ranges::all_of(shards_, [](const Shard& shard) { return shard.joins > 0; });
  });
  if (problem_.empty()) return {};
  return Error{Cause::storage_unavailable, problem_};
}

Shards::~Shards() {
  {
    const std::scoped_lock lock{mutex_};
    is_stopping_ = true;
  }
  loop_->post([this] {
    for (Shard& shard : shards_) shard.wakeup.wake();
  });
  if (thread_.joinable()) thread_.join();
}

bool Shards::must_be_woken() const {
  return !is_wake_posted_ && std::ranges::any_of(shards_, &Shard::is_due);
}

void Shards::wake_shards() {
  if (!must_be_woken()) return;
  is_wake_posted_ = true;
  loop_->post([this] {
    const std::scoped_lock lock{mutex_};
    is_wake_posted_ = false;
    for (Shard& shard : shards_) {
      if (!shard.is_due()) continue;
      shard.is_asleep = false;
      shard.wakeup.wake();
    }
  });
}

Task<> Shards::serve(Shard& shard) {
  for (Intent intent = Intent::staying; intent == Intent::staying;) {
    Result<> went;
    if (shard.is_joined) {
      went = co_await exchange(shard, intent);
    } else {
      went = co_await join(shard);
    }
    if (!went && went.error().cause != Cause::conflict) co_await sleep_for(kRejoinPause);
    std::unique_lock lock{mutex_};
    if (is_stopping_) intent = Intent::leaving;
    shard.is_asleep = shard.is_joined && !is_stopping_ && shard.queued.operations.empty();
    if (!shard.is_asleep) continue;
    lock.unlock();
    co_await shard.wakeup.wait_for(kHeartbeat);
  }
  if (shard.is_joined) co_await exchange(shard, Intent::leaving);
  if (--serving_ == 0) loop_->stop();
}

// What the node held under its last holder stops counting as these holds start to. Some of that has
// been charged meanwhile, unknown to Redis, so the quotas' levels go in the same step. So do those
// that an earlier config left.
Task<Result<>> Shards::join(Shard& shard) {
  const Result<> connected = co_await shard.link.connect();
  {
    Turn turn{*this};
    if (!connected) {
      drop(shard, {}, connected.error());
      co_return connected;
    }
    shard.is_joined = true;
    turn.send_to(shard.index, {Code::forget});
    for (Claim& held : own_.holds()) {
      if (index_of(held) == shard.index) turn.send({Code::take, kEpoch}, {&held, 1});
    }
  }
  co_return co_await exchange(shard, Intent::joining);
}

Task<Result<>> Shards::exchange(Shard& shard, Intent intent) {
  Batch batch;
  {
    const std::scoped_lock lock{mutex_};
    shard.is_asleep = false;
    std::swap(batch, shard.queued);
    shard.queued.operations.reserve(batch.operations.size());
    shard.queued.parts.reserve(batch.parts.size());
    ++script_calls_;
  }
  const http::Instant asked = http::steady_now();
  const Result<std::string> reply = co_await shard.link.run(batch.operations, intent, config_);
  const http::Instant answered = http::steady_now();

  const std::scoped_lock lock{mutex_};
  if (!reply) {
    drop(shard, batch, reply.error());
    co_return reply.error();
  }
  operations::Reader reader{*reply};
  const Time time{Micros{reader.number()}};
  const auto nodes = static_cast<int>(reader.number());
  if (shard.index == 0) clock_.observe(time, asked, answered);
  if (shard.index == 0 && state() == State::connected) nodes_ = std::max(nodes, 1);
  if (intent == Intent::joining) {
    if (nodes_ > 1) admit_from_ = answered + kGraceForPeers;
    if (state() == State::away) patient_until_ = answered + kRecoveryWait;
    ++shard.joins;
    answered_.notify_all();
  }
  take_reply(shard, batch, reader);
  update_state();
  finish(batch);
  co_return Result<>{};
}

void Shards::take_reply(Shard& shard, const Batch& batch, operations::Reader& reply) {
  for (const auto& [errand, operation, claims] : batch.parts) {
    if (operation.code == Code::advance) errand->sequences[shard.index] = reply.number();
    for (Claim& claim : claims) {
      if (index_of(claim) != shard.index) continue;
      reply.read(claim);
      if (operation.code == Code::hold && claim.taken) own_.take(claim, operation.now);
    }
    if (operation.code == Code::hold && !reply.flag()) errand->is_refused = true;
  }
}

void Shards::drop(Shard& shard, const Batch& batch, const Error& error) {
  problem_ = error.message;
  if (error.cause != Cause::conflict) {
    patient_until_ = {};
  } else if (state() == State::connected) {
    log::warning("Redis may have lost counters, so they are checked: {}", problem_);
    patient_until_ = http::from_now(kRecoveryWait);
  }
  shard.is_joined = shard.is_checked = false;
  update_state();
  const Batch unsent = std::exchange(shard.queued, {});
  for (const Batch* failed : {&batch, &unsent}) {
    for (const Part& part : failed->parts) part.errand->has_failed = true;
    finish(*failed);
  }
  answered_.notify_all();
}

// One message a loop, however many of its calls were in the batch.
void Shards::finish(const Batch& batch) {
  absl::flat_hash_map<Loop*, std::vector<std::coroutine_handle<>>> owners;
  for (const Part& part : batch.parts) {
    Errand& errand = *part.errand;
    if (--errand.parts > 0) continue;
    if (errand.loop == nullptr) {
      answered_.notify_all();
    } else {
      owners[errand.loop].push_back(errand.owner);
    }
  }
  for (auto& [loop, handles] : owners) {
    loop->post([handles = std::move(handles)] {
      for (const auto handle : handles) handle.resume();
    });
  }
}

void Shards::update_state() {
  const bool is_checked = std::ranges::all_of(shards_, &Shard::is_checked);
  if (is_checked && state() == State::connected) return;
  const http::Instant now = http::steady_now();
  State next = now < patient_until_ ? State::recovering : State::away;
  if (is_checked && now >= admit_from_) next = State::connected;
  if (state_.exchange(next) == next) return;
  if (next == State::connected) problem_.clear();
  if (next != State::away) return;
  if (problem_.empty()) problem_ = "its counters cannot be checked against the ledger";
  ++outages_;
  own_.forget_quotas();
}

Shards::State Shards::review_state() {
  const std::scoped_lock lock{mutex_};
  update_state();
  return state();
}

bool Shards::needs_check() {
  const std::scoped_lock lock{mutex_};
  return std::ranges::any_of(
      shards_, [](const Shard& shard) { return shard.is_joined && !shard.is_checked; });
}

SharedCounters::Health Shards::health() {
  const std::scoped_lock lock{mutex_};
  return {.state = state(),
          .problem = problem_,
          .nodes = nodes_,
          .script_calls = script_calls_,
          .outages = outages_};
}

}  // namespace weir
