#include "routing/router.h"

#include <xxhash.h>

#include "core/request_id.h"

namespace weir {
namespace {

template <typename T, typename... Arguments>
std::shared_ptr<T> find_or_make(std::weak_ptr<T>& known, Arguments&&... arguments) {
  std::shared_ptr<T> object = known.lock();
  if (!object) known = object = std::make_shared<T>(std::forward<Arguments>(arguments)...);
  return object;
}

}  // namespace

std::shared_ptr<DeploymentState> Router::state_of(std::string_view id) {
  std::shared_ptr<DeploymentState>& state = deployments_[std::string{id}];
  if (!state) state = std::make_shared<DeploymentState>();
  return state;
}

void Router::configure(RoutingRules rules, std::span<const Deployment> deployments,
                       const Calendar& calendar, Moment now) {
  const std::scoped_lock lock{mutex_};
  rules_ = std::move(rules);
  shared_.clear();
  for (const Deployment& deployment : deployments) {
    DeploymentState& state = *state_of(deployment.id);
    state.weight = deployment.weight;
    state.order = deployment.order;
    state.adapts_concurrency = deployment.adapts_concurrency;
    state.allowance.share_as(deployment.shared_as);
    if (deployment.shared_as != kNobody) shared_[deployment.shared_as] = &state.allowance;
    state.allowance.configure(deployment.limits, calendar, deployment.spent, now.wall);
  }
  serve_waiters(now);
}

std::shared_ptr<Lane> Router::lane(std::string_view model, std::span<const std::string_view> ids) {
  const std::scoped_lock lock{mutex_};
  if (lanes_.size() >= next_sweep_) {
    const auto is_gone = [](const auto& entry) { return entry.second.expired(); };
    std::erase_if(outlets_, is_gone);
    std::erase_if(lanes_, is_gone);
    next_sweep_ = 2 * lanes_.size() + 1;
  }
  std::string lane_name;
  std::vector<std::shared_ptr<Outlet>> outlets;
  for (const std::string_view id : ids) {
    const std::string name = std::string{id}.append(1, '\0').append(model).append(1, '\0');
    outlets.push_back(
        find_or_make(outlets_[name], state_of(id), XXH3_64bits(id.data(), id.size())));
    lane_name += name;
  }
  return find_or_make(lanes_[lane_name], std::move(outlets), rules_);
}

// Lanes may share deployments, so each call goes to the lane with the most urgent waiter, and
// equals take turns.
void Router::serve_waiters(Moment now) {
  if (busy_.empty()) return;
  const auto is_idle = [](const Lane* lane) { return !lane->has_waiters(); };
  std::erase_if(busy_, is_idle);
  for (auto unblocked = busy_.begin(); unblocked != busy_.end();) {
    const auto next = std::ranges::max_element(unblocked, busy_.end(), {}, &Lane::highest_waiting);
    if (!(*next)->serve_next(now)) {
      std::rotate(unblocked++, next, next + 1);
    } else if (std::rotate(next, next + 1, busy_.end()); is_idle(busy_.back())) {
      const auto blocked = unblocked - busy_.begin();
      busy_.pop_back();
      unblocked = busy_.begin() + blocked;
    }
  }
  anyone_waits_.store(!busy_.empty(), std::memory_order_relaxed);
}

bool Router::sheds(Ticket& ticket, Moment now) {
  const std::scoped_lock lock{mutex_};
  return ticket.lane->sheds(ticket, now);
}

Ticket::State Router::enter(Ticket& ticket, Moment now) {
  ticket.draw = ticket.session ? *ticket.session : random_number();
  const std::scoped_lock lock{mutex_};
  serve_waiters(now);  // They come first for any room that time has made.
  Lane& lane = *ticket.lane;
  const bool was_busy = lane.has_waiters();
  lane.enter(ticket, now);
  if (!was_busy && lane.has_waiters()) busy_.push_back(&lane);
  if (ticket.state == Ticket::State::waiting) serve_waiters(now);
  return ticket.state;
}

Router::Standing Router::poll(Ticket& ticket, Moment now, Job wake) {
  const std::scoped_lock lock{mutex_};
  Job own_wake = std::exchange(ticket.wake, nullptr);  // It is awake.
  if (ticket.state == Ticket::State::waiting) serve_waiters(now);
  if (ticket.state == Ticket::State::waiting) {
    ticket.lane->review(ticket, now);
    serve_waiters(now);
  }
  ticket.wake = wake ? std::move(wake) : std::move(own_wake);
  return {ticket.state, ticket.look_again_at};
}

void Router::note_answer(Ticket& ticket, const Answer& answer, Moment now) {
  const std::scoped_lock lock{mutex_};
  ticket.lane->note_answer(ticket, answer, now.steady);
  serve_waiters(now);
}

void Router::leave(Ticket& ticket, const CallSize& used, Moment now) {
  const std::scoped_lock lock{mutex_};
  ticket.lane->leave(ticket, used, now);
  serve_waiters(now);
}

std::vector<Claim> Router::shared_claims(Time now) {
  const std::scoped_lock lock{mutex_};
  SharedUse use;
  for (const auto& [owner, allowance] : shared_) allowance->add_shared_use({}, use, now);
  return std::move(use.claims);
}

void Router::follow(std::span<const Claim> claims, Moment now) {
  const std::scoped_lock lock{mutex_};
  for (const Claim& claim : claims) {
    const auto found = shared_.find(claim.cell.id.owner);
    if (found != shared_.end()) found->second->follow(claim, now.wall);
  }
  serve_waiters(now);
}

Retry Router::retry_for(const Ticket& ticket, bool may_repeat, Instant now) {
  const std::scoped_lock lock{mutex_};
  return ticket.lane->retry_for(ticket, may_repeat, now);
}

}  // namespace weir
