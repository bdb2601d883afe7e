#include "routing/lane.h"

#include <cmath>
#include <tuple>

namespace weir {
namespace {

using namespace std::chrono_literals;
using Health = Breaker::Health;
using State = Ticket::State;

// A burst, or callers that each wait for their answer, may use the whole timeout. A queue that
// grows for a second on end will never be worked off, and then a long one only adds delay.
constexpr Micros kCheckInterval = 250ms;
constexpr int kChecksToOverload = 4;
constexpr Micros kShortDeadlineMin = 1s;
constexpr int kCallTimesPerShortDeadline = 5;

void refuse(Ticket& ticket, State state, Micros retry_after) {
  ticket.state = state;
  ticket.retry_after = retry_after;
}

}  // namespace

// The best outlet with room, else the one that will have it first. A call waits for a sound
// deployment rather than go to a suspect one, or back to one that has just failed it.
Lane::Choice Lane::choose(const Ticket& ticket, Moment now) {
  const Strategy strategy = ticket.session ? Strategy::shuffle : rules_.router.strategy;
  Choice best;
  std::tuple<int, Room, std::int64_t, double> best_key;
  for (std::size_t i = 0; i < outlets_.size(); ++i) {
    Outlet& outlet = *outlets_[i];
    const Health health = outlet.breaker().health(rules_.router, now.steady);
    const bool is_shunned =
        health == Health::dead || (health == Health::suspect && ticket.has_fallback);
    const Room room = is_shunned
                          ? Room{Room::Kind::spent, outlet.breaker().next_probe() - now.steady}
                          : outlet.room_for(ticket.size, now);
    if (outlets_.size() == 1) return {0, room};
    int doubt = (ticket.tried & Ticket::bit_of(i)) != 0 && outlet.breaker().last_failed() ? 1 : 0;
    if (health == Health::suspect) doubt += 2;
    if (room.kind == Room::Kind::spent) doubt = 4;
    // A route by cost lists the cheapest first.
    const double rank = rules_.router.strategy == Strategy::cheapest
                            ? static_cast<double>(i)
                            : outlet.rank(strategy, ticket.draw);
    const std::tuple key{doubt, room, outlet.deployment().order, rank};
    if (i == 0 || key < best_key) {
      best_key = key;
      best = {i, room};
    }
  }
  return best;
}

bool Lane::decide(Ticket& ticket, const Choice& choice, Moment now) {
  if (choice.room.kind == Room::Kind::free) {
    ticket.state = State::granted;
    ticket.choice = choice.outlet;
    ticket.tried |= Ticket::bit_of(choice.outlet);
    ticket.lease.size = ticket.size;
    outlets_[choice.outlet]->take(ticket.lease, rules_.router, now);
    return true;
  }
  if (choice.room.kind == Room::Kind::spent) {
    refuse(ticket, State::unavailable, choice.room.wait);
    return true;
  }
  // With several outlets, one that is merely busy may free up sooner.
  const bool must_wait_so_long =
      outlets_.size() == 1 || std::ranges::none_of(outlets_, [&](const auto& outlet) {
        return outlet->room_for(ticket.size, now).kind == Room::Kind::after_a_call;
      });
  if (!must_wait_so_long ||
      now.steady + choice.room.wait <= ticket.queued_at + deadline_of(ticket)) {
    return false;
  }
  refuse(ticket, State::shed, choice.room.wait);
  return true;
}

void Lane::enter(Ticket& ticket, Moment now) {
  if (ticket.tried == 0) retries_.note_call();
  ticket.queued_at = now.steady;
  ticket.has_waited = false;
  if (queue_.empty()) {
    growing_checks_ = 0;
    if (decide(ticket, choose(ticket, now), now)) return;
    size_at_check_ = 0;
    next_growth_check_ = now.steady + kCheckInterval;
    estimate_capacity(now);
  } else if (sheds(ticket, now)) {
    return;
  }
  ticket.tokens = expected_tokens(ticket);
  ticket.state = State::waiting;
  ticket.has_waited = true;
  ticket.look_again_at = now.steady + kCheckInterval;
  if (auto* dropped = static_cast<Ticket*>(queue_.push(ticket, rules_.queue))) {
    refuse(*dropped, State::shed, kShortDeadlineMin);
    end_wait(*dropped);
  }
}

bool Lane::sheds(Ticket& ticket, Moment now) {
  if (queue_.empty()) return false;
  watch_growth(now);
  const Micros wait = from_seconds(queue_.tokens_ahead_of(ticket) / tokens_per_second_);
  const Micros deadline = std::max(deadline_of(ticket), 1us);
  const auto percent = static_cast<int>(std::min<std::int64_t>(100 * wait / deadline, 100));
  if (!queue_.sheds(ticket, percent, rules_.steps)) return false;
  refuse(ticket, State::shed, std::max(kShortDeadlineMin, wait - deadline));
  return true;
}

bool Lane::serve_next(Moment now) {
  auto& first = static_cast<Ticket&>(queue_.front());
  const Choice choice = choose(first, now);
  if (!decide(first, choice, now)) {
    // No call's end will announce this room, so the first in line keeps the time for all.
    const Instant due = now.steady + choice.room.wait;
    if (choice.room.kind == Room::Kind::after_wait && due < first.look_again_at) {
      first.look_again_at = due;
      if (first.wake) first.wake();
    }
    return false;
  }
  if (first.state == State::granted) {
    queue_.serve(first);
  } else {
    queue_.remove(first);
  }
  end_wait(first);
  return true;
}

void Lane::end_wait(Ticket& ticket) {
  if (Job wake = std::exchange(ticket.wake, nullptr)) wake();
}

void Lane::review(Ticket& ticket, Moment moment) {
  watch_growth(moment);
  const Instant now = moment.steady;
  const Instant deadline = ticket.queued_at + deadline_of(ticket);
  if (now >= deadline) {
    queue_.remove(ticket);
    refuse(ticket, State::shed, kShortDeadlineMin);
  } else if (ticket.look_again_at <= now) {
    ticket.look_again_at = now + kCheckInterval;
  }
  ticket.look_again_at = std::min(ticket.look_again_at, deadline);
}

void Lane::watch_growth(Moment moment) {
  const Instant now = moment.steady;
  if (now < next_growth_check_ && std::isfinite(tokens_per_second_)) return;
  estimate_capacity(moment);
  if (now < next_growth_check_) return;
  next_growth_check_ = now + kCheckInterval;
  const bool has_grown = queue_.size() > std::exchange(size_at_check_, queue_.size());
  // Once overloaded, the lane stays so until its queue has emptied.
  if (growing_checks_ < kChecksToOverload) growing_checks_ = has_grown ? growing_checks_ + 1 : 0;
}

void Lane::estimate_capacity(Moment now) {
  const CallSize usual{std::llround(input_.value()), std::llround(output_.value())};
  double calls = 0;
  call_time_ = 0us;
  for (const auto& outlet : outlets_) {
    if (outlet->breaker().health(rules_.router, now.steady) == Health::sound) {
      calls += outlet->calls_per_second(queue_.size() + 1, usual, now);
    }
    call_time_ = std::max(call_time_, outlet->usual_duration());
  }
  const bool is_known = calls > 0 && input_.is_known();
  tokens_per_second_ = is_known ? calls * static_cast<double>(usual.in(Unit::tokens)) : HUGE_VAL;
  // Before any call has ended, they may all be long ones.
  call_time_ = is_known ? std::max(call_time_, from_seconds(1 / calls)) : rules_.queue.timeout;
}

std::int64_t Lane::expected_tokens(const Ticket& ticket) const {
  const std::int64_t usual = output_.is_known() ? std::llround(output_.value()) : kAmountMax;
  return std::max<std::int64_t>(1, ticket.size.input + std::min(ticket.size.output, usual));
}

Micros Lane::deadline_of(const Ticket& ticket) const {
  const bool is_overloaded =
      growing_checks_ >= kChecksToOverload && ticket.priority != Priority::critical;
  if (!is_overloaded && !ticket.has_fallback) return rules_.queue.timeout;
  return std::min(rules_.queue.timeout,
                  std::max(kShortDeadlineMin, kCallTimesPerShortDeadline * call_time_));
}

void Lane::note_answer(Ticket& ticket, const Answer& answer, Instant now) {
  outlets_[ticket.choice]->note_answer(ticket.lease, answer, rules_.router, now);
}

void Lane::leave(Ticket& ticket, const CallSize& used, Moment now) {
  const State state = std::exchange(ticket.state, State::idle);
  ticket.wake = nullptr;
  if (state == State::waiting) queue_.remove(ticket);
  if (state != State::granted) return;
  outlets_[ticket.choice]->release(ticket.lease, used, now);
  if (ticket.has_waited) queue_.correct(ticket, used.in(Unit::tokens));
  if (used.in(Unit::tokens) == 0) return;
  input_.add(static_cast<double>(used.input));
  output_.add(static_cast<double>(used.output));
}

// Moving to a deployment that works adds nothing to the load on one that does not, so it is free.
Retry Lane::retry_for(const Ticket& ticket, bool may_repeat, Instant now) {
  bool any_lives = false;
  for (std::size_t i = 0; i < outlets_.size(); ++i) {
    const Breaker& breaker = outlets_[i]->breaker();
    if ((ticket.tried & Ticket::bit_of(i)) == 0 && !breaker.last_failed()) return Retry::elsewhere;
    const Health health = breaker.health(rules_.router, now);
    any_lives |= health == Health::sound || (health == Health::suspect && !ticket.has_fallback);
  }
  return may_repeat && any_lives && retries_.try_spend() ? Retry::after_backoff : Retry::no;
}

}  // namespace weir
