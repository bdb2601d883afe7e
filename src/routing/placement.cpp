#include "routing/placement.h"

#include <fmt/core.h>

#include "core/text.h"
#include "counters/shared_counters.h"

namespace weir {

bool Placement::is_shed() { return router_.has_waiters() && router_.sheds(ticket, now()); }

Ticket::State Placement::enter() {
  has_entered_ = true;
  return router_.enter(ticket, now());
}

Task<Ticket::State> Placement::wait(Wakeup& wakeup, std::function<bool()> has_left) {
  // Another thread's word may reach this loop after the wait is over.
  const auto bell = std::make_shared<Wakeup*>(&wakeup);
  const auto ring = [loop = &Loop::current(), weak = std::weak_ptr{bell}] {
    loop->post([weak] {
      if (const auto sleeper = weak.lock()) (*sleeper)->wake();
    });
  };
  while (!has_left()) {
    const Moment moment = now();
    const Router::Standing standing = router_.poll(ticket, moment, ring);
    if (standing.state != Ticket::State::waiting) co_return standing.state;
    co_await wakeup.wait_for(standing.look_again_at - moment.steady);
  }
  co_return Ticket::State::waiting;
}

Task<bool> Placement::confirm() {
  auto& [claims, units] = ticket.lease.shared;
  // Without Redis, the router's own view of a budget is better than a share of it.
  const bool is_away = shared_->state() == SharedCounters::State::away;
  for (std::size_t i = 0; i < claims.size(); ++i) {
    claims[i].binding = units[i] != Unit::usd || !is_away;
  }
  const bool held = co_await shared_->hold(claims, clock_.now());
  router_.follow(claims, now());
  if (!held) leave({});
  co_return held;
}

Micros Placement::note_answer(Answer::Kind kind, const http::Headers& headers) {
  const Moment moment = now();
  const Answer answer{kind, read_limit_report(headers, moment.wall)};
  router_.note_answer(ticket, answer, moment);
  return answer.report.retry_after.value_or(Micros{0});
}

void Placement::leave(const CallSize& used) {
  if (!std::exchange(has_entered_, false)) return;
  router_.leave(ticket, used, now());
  if (!needs_confirming()) return;
  auto [claims, units] = std::exchange(ticket.lease.shared, {});
  for (std::size_t i = 0; i < claims.size(); ++i) {
    const bool is_charged = units[i] != Unit::requests && units[i] != Unit::concurrent;
    claims[i].charge = is_charged ? used.in(units[i]) : 0;
  }
  shared_->settle_unseen(claims, clock_.now());
}

Error Placement::refusal(Ticket::State state, std::string_view model) const {
  const std::string_view why = state == Ticket::State::shed
                                   ? "has more calls than it can serve in time"
                                   : "has no deployment that works and is within its budget";
  return {Cause::overloaded,
          fmt::format("The model {} {}. This call cost nothing.", json_quote(model), why), "",
          // Some clients sleep for as long as they are told.
          std::clamp<Micros>(ticket.retry_after, std::chrono::seconds{1}, std::chrono::minutes{1})};
}

}  // namespace weir
