#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <span>
#include <string>

#include "routing/lane.h"
#include "routing/survey.h"

namespace weir {

// Hands out the deployments' capacity. It keeps no clock and no timer: each call brings the time,
// and a waiter is told when to ask again. What it knows is kept by deployment id, so it outlasts a
// reload. Thread-safe.
class Router {
 public:
  struct Deployment {
    std::string_view id;
    double weight = 1;
    std::int64_t order = 0;
    bool adapts_concurrency = false;
    std::span<const Limit> limits;
    Nanodollars spent = 0;        // In its budget's window, by the ledger.
    OwnerId shared_as = kNobody;  // In a cluster, the owner of its counters.
  };

  struct Standing {
    Ticket::State state = Ticket::State::idle;
    Instant look_again_at;  // While it waits.
  };

  void configure(RoutingRules rules, std::span<const Deployment> deployments,
                 const Calendar& calendar, Moment now);
  // The lane of a model at these deployments. Ticket::choice counts in the order given.
  std::shared_ptr<Lane> lane(std::string_view model, std::span<const std::string_view> ids);

  [[nodiscard]] bool has_waiters() const { return anyone_waits_.load(std::memory_order_relaxed); }
  // Whether enter() would shed the ticket for the queue's length. It spares a doomed call its hold.
  bool sheds(Ticket& ticket, Moment now);
  Ticket::State enter(Ticket& ticket, Moment now);
  // For a waiter. `wake` then runs, on any thread and under the lock, when it should ask early.
  Standing poll(Ticket& ticket, Moment now, Job wake = nullptr);
  void note_answer(Ticket& ticket, const Answer& answer, Moment now);
  // Ends the wait or the attempt, whichever it is in.
  void leave(Ticket& ticket, const CallSize& used, Moment now);
  // After a failed attempt. Spends from the model's retry budget. Unless `may_repeat`, only a
  // deployment that it has not tried will do.
  Retry retry_for(const Ticket& ticket, bool may_repeat, Instant now);

  Survey survey(Instant now);

  // In a cluster: claims for reading every deployment's shared counters, and their readings.
  std::vector<Claim> shared_claims(Time now);
  void follow(std::span<const Claim> claims, Moment now);

 private:
  std::shared_ptr<DeploymentState> state_of(std::string_view id);
  void serve_waiters(Moment now);

  std::mutex mutex_;
  RoutingRules rules_;
  std::map<std::string, std::shared_ptr<DeploymentState>, std::less<>> deployments_;
  std::map<OwnerId, Allowance*> shared_;
  // Callers choose a wildcard's names, so these live only as long as a catalogue holds them.
  std::map<std::string, std::weak_ptr<Outlet>> outlets_;
  std::map<std::string, std::weak_ptr<Lane>> lanes_;
  std::size_t next_sweep_ = 0;
  std::vector<Lane*> busy_;  // Those with waiters, which keep them alive.
  std::atomic<bool> anyone_waits_{false};
};

}  // namespace weir
