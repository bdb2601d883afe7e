#pragma once

#include <vector>

#include "routing/retries.h"
#include "routing/ticket.h"

namespace weir {

struct RoutingRules {
  RouterConfig router;
  QueueConfig queue;
  ShedSteps steps;
};

// Where a failed call may be tried again.
enum class Retry : std::uint8_t { no, elsewhere, after_backoff };

// The outlets that can serve one model, and the calls that wait for them. Only the router uses
// it, under its lock.
class Lane {
 public:
  Lane(std::vector<std::shared_ptr<Outlet>> outlets, const RoutingRules& rules)
      : outlets_{std::move(outlets)}, rules_{rules} {}

  [[nodiscard]] bool has_waiters() const { return !queue_.empty(); }
  [[nodiscard]] std::int64_t waiting() const { return queue_.size(); }
  [[nodiscard]] Priority highest_waiting() { return queue_.front().priority; }

  // Refuses the ticket if the queue ahead of it is too long for its priority.
  bool sheds(Ticket& ticket, Moment now);
  void enter(Ticket& ticket, Moment now);
  // Decides the first waiter's fate. False if it has to wait on.
  bool serve_next(Moment now);
  // Refuses a waiter that is past its deadline, or else says when to ask again.
  void review(Ticket& ticket, Moment moment);
  void note_answer(Ticket& ticket, const Answer& answer, Instant now);
  void leave(Ticket& ticket, const CallSize& used, Moment now);
  Retry retry_for(const Ticket& ticket, bool may_repeat, Instant now);

 private:
  struct Choice {
    std::size_t outlet = 0;
    Room room;
  };

  Choice choose(const Ticket& ticket, Moment now);
  // Grants or refuses the ticket, unless it has to wait.
  bool decide(Ticket& ticket, const Choice& choice, Moment now);
  static void end_wait(Ticket& ticket);
  void watch_growth(Moment moment);
  void estimate_capacity(Moment now);
  [[nodiscard]] std::int64_t expected_tokens(const Ticket& ticket) const;
  [[nodiscard]] Micros deadline_of(const Ticket& ticket) const;

  std::vector<std::shared_ptr<Outlet>> outlets_;
  const RoutingRules& rules_;
  FairQueue queue_;
  RetryBudget retries_;
  Average input_;
  Average output_;

  // Kept fresh while calls wait.
  double tokens_per_second_ = 0;
  Micros call_time_{0};  // A call's duration, or the gap between two if that is longer.
  Instant next_growth_check_;
  std::int64_t size_at_check_ = 0;
  int growing_checks_ = 0;
};

}  // namespace weir
