#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "core/result.h"
#include "counters/counters.h"
#include "counters/summed_holds.h"
#include "redis/settings.h"

namespace weir {

class Shards;

// The counters of many nodes, in Redis. While Redis is away it answers from this node's own use,
// against this node's share of each rate.
class SharedCounters final : public Counters {
 public:
  enum class State : std::uint8_t {
    connected,
    recovering,  // Redis is there but has yet to be checked against the ledger. Calls wait.
    away,
  };

  struct Health {
    State state = State::away;
    std::string problem;
    int nodes = 1;
    std::int64_t script_calls = 0;
    std::int64_t outages = 0;
    std::int64_t rebuilds = 0;
    std::int64_t local_decisions = 0;
  };

  // What settle() takes.
  struct Settlement {
    std::span<Claim> claims;
    Time ended;
  };
  // Use that a rate has to hear of again: the claim's charge.
  struct PastUse {
    Claim claim;
    Time ended;
  };
  // Gives what the ledger's entries after this one still add to rates.
  using Recount = std::function<std::vector<PastUse>(std::int64_t sequence)>;

  // Nodes that give the same name share their counters. It admits nothing until the first book().
  static Result<std::unique_ptr<SharedCounters>> open(const redis::Settings& settings,
                                                      std::string_view name);
  ~SharedCounters() override;

  Task<bool> hold(std::span<Claim> claims, Time now) override;
  Task<> read(std::span<Claim> claims, Time now) override;
  void release(std::span<Claim> claims, Time now) override;
  void settle(std::span<Claim> claims, Time ended, Time now) override;
  void peek(std::span<Claim> claims, Time now) override;
  void set_level(Claim& claim, const CellState& rebuilt, std::int64_t through, Time now) override;
  void forget_quotas() override;
  // Redis keeps the levels, so a checkpoint is empty.
  std::string checkpoint(Time now) override;
  void restore(std::string_view /*checkpoint*/) override {}
  SharedCounters* shared() override { return this; }

  // From any thread, and without waiting for Redis.

  // For use that is not in the ledger. The readings are the last ones, brought forward.
  void settle_unseen(std::span<Claim> claims, Time now);
  // Holds the claim's amount, whether or not it fits.
  void take(Claim& claim, Time now);
  // Lifts the cell's level to the claim's charge.
  void raise(Claim& claim, Time now);
  // For each second. It drops some idle cells, and notices nodes whose configs have other limits.
  void tidy(std::uint64_t config, Time now);

  // For the holder of the ledger's lock: settles the entries after the sequence `before`, through
  // `after`, in one call a shard. A shard that was not at `before` forgets its quotas' levels, and
  // is brought up to date if there is a `recount`. Holds on quotas linger, though this thread's
  // readings leave them out: if the commit fails, others rebuild the levels without its charges.
  void book(std::span<const Settlement> settlements, std::int64_t before, std::int64_t after,
            Time now, const Recount& recount);
  // Once the booked charges are committed, or held anew. Gives the claims that lingered.
  Claims end_lingering(Time now);
  // Whether Redis is back, and waits for a book().
  [[nodiscard]] bool needs_check() const;

  [[nodiscard]] const Clock& clock() const;
  [[nodiscard]] State state() const;
  [[nodiscard]] Health health() const;

 private:
  SharedCounters(std::unique_ptr<Shards> shards, bool admits_in_outage);

  Task<bool> is_reachable();
  bool hold_share(std::span<Claim> claims, Time now);
  void read_share(std::span<Claim> claims, Time now);
  void settle_own(std::span<Claim> claims, Time ended, Time now);
  void undo_partial_hold(std::span<Claim> claims, Time now);
  void leave_out_lingering(std::span<Claim> claims) const;
  bool catch_up(std::size_t shard, std::vector<PastUse>& uses, std::int64_t from, std::int64_t to,
                Time now);

  std::unique_ptr<Shards> shards_;
  bool admits_in_outage_;
  SummedHolds lingering_;
  Time rebuild_logged_at_;
  std::atomic<std::int64_t> rebuilds_ = 0;
  std::atomic<std::int64_t> local_decisions_ = 0;
};

std::string_view name_of(SharedCounters::State state);

}  // namespace weir
