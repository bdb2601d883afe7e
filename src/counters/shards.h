#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "counters/cluster_clock.h"
#include "counters/memory_counters.h"
#include "counters/shard_link.h"
#include "counters/shared_counters.h"

namespace weir {

// The thread that talks to Redis, and the operations that wait for it. A shard has one batch under
// way, which carries all that was queued during the one before.
class Shards {
 public:
  using State = SharedCounters::State;

  // Operations that someone waits for.
  struct Errand {
    int parts = 0;
    bool has_failed = false;
    bool is_refused = false;
    Loop* loop = nullptr;  // Null: a thread is blocked on it.
    std::coroutine_handle<> owner;
    std::vector<std::optional<std::int64_t>> sequences;  // Where an advance found each shard.
  };

  // The right to queue operations. A change to own() and the operation that tells Redis of it are
  // made in one turn, so that a shard that is joined again hears of it exactly once.
  class Turn {
   public:
    explicit Turn(Shards& shards) : shards_{shards}, lock_{shards.mutex_} {}
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    // To each shard that has any of the claims. With an errand, they get readings.
    void send(operations::Operation operation, std::span<Claim> claims, Errand* errand = nullptr,
              const CellState* level = nullptr);
    void send_to(std::size_t shard, operations::Operation operation, Errand* errand = nullptr);
    // Lets the work that is ready on this thread's loop go first, and so share the batch.
    void wake_after(Loop& loop) { loop_ = &loop; }
    // Blocks until each of its parts has been answered or has failed.
    void wait(const Errand& errand);
    // The shard has been found equal to the ledger, by an errand that is over.
    void confirm(std::size_t shard, std::int64_t joins);
    // How often the shard has been joined.
    [[nodiscard]] std::int64_t joins(std::size_t shard) const;

   private:
    Shards& shards_;
    std::unique_lock<std::mutex> lock_;
    Loop* loop_ = nullptr;
  };

  Shards(const redis::Settings& settings, const std::vector<std::string>& keys);
  ~Shards();

  // Waits until every shard is joined, or one has failed.
  Result<> start();

  [[nodiscard]] std::size_t count() const { return shards_.size(); }
  [[nodiscard]] std::size_t index_of(const Claim& claim) const {
    return static_cast<std::uint64_t>(claim.cell.id.owner) % count();
  }
  // This node's holds and use.
  MemoryCounters& own() { return own_; }
  [[nodiscard]] const Clock& clock() const { return clock_; }
  void set_config(std::int64_t config) { config_ = config; }

  [[nodiscard]] State state() const { return state_.load(std::memory_order_relaxed); }
  // The same, when time alone may have changed it.
  State review_state();
  [[nodiscard]] bool needs_check();
  [[nodiscard]] int nodes() const { return nodes_; }
  [[nodiscard]] SharedCounters::Health health();

 private:
  struct Part {
    Errand* errand;
    operations::Operation operation;
    std::span<Claim> claims;
  };
  struct Batch {
    std::string operations;
    std::vector<Part> parts;
  };
  struct Shard {
    std::size_t index;
    ShardLink link;
    Wakeup wakeup;
    Batch queued;
    std::int64_t joins = 0;
    bool is_joined = false;
    bool is_checked = false;
    bool is_asleep = false;

    [[nodiscard]] bool is_due() const { return is_asleep && !queued.operations.empty(); }
  };

  Task<> serve(Shard& shard);
  Task<Result<>> join(Shard& shard);
  Task<Result<>> exchange(Shard& shard, operations::Intent intent);
  void take_reply(Shard& shard, const Batch& batch, operations::Reader& reply);
  void drop(Shard& shard, const Batch& batch, const Error& error);
  void finish(const Batch& batch);
  [[nodiscard]] bool must_be_woken() const;
  void wake_shards();
  void update_state();

  MemoryCounters own_;
  ClusterClock clock_;
  std::atomic<std::int64_t> config_ = 0;
  std::atomic<State> state_ = State::away;
  std::atomic<int> nodes_ = 1;

  std::mutex mutex_;
  std::condition_variable answered_;
  std::deque<Shard> shards_;
  http::Instant admit_from_;
  http::Instant patient_until_;
  std::string problem_;
  std::int64_t script_calls_ = 0;
  std::int64_t outages_ = 0;
  bool is_wake_posted_ = false;
  Loop* will_wake_ = nullptr;
  bool is_stopping_ = false;

  std::size_t serving_ = 0;
  http::Reactor::Handle loop_ = http::Reactor::make();
  std::thread thread_;
};

}  // namespace weir
