#include "gateway/itinerary.h"

#include <xxhash.h>

namespace weir {
namespace {

using namespace std::chrono_literals;
using State = Ticket::State;

constexpr std::int64_t kBytesPerToken = 4;
constexpr std::int64_t kOutputHeldMax = 4096;
constexpr std::int64_t kUncappedOutput = 512;
// A call with a fallback takes it rather than wait longer than this for a retry.
constexpr Micros kWaitBeforeFallback = 2s;
constexpr Micros kPauseAfterLostPlace = 5ms;

// For a call with no cap. As under a caller's rate, a burst of them must not all fit at once.
std::int64_t likely_output(const Demand& demand, const Target& target) {
  std::int64_t output = std::max(kUncappedOutput, demand.usual_output);
  for (const Limit& limit : target.deployment->limits) {
    if (limit.unit == Unit::tokens) output = std::max(output, limit.limit / 10);
  }
  return output;
}

// A deployment's rates protect capacity, so a guess will do, and no text is counted for it.
CallSize size_of(const Demand& demand, const Target& target) {
  const std::int64_t output = demand.cap ? *demand.cap : likely_output(demand, target);
  CallSize size{.input = demand.input.value_or(demand.input_bound / kBytesPerToken),
                .output = std::min(output, kOutputHeldMax)};
  size.output *= demand.choices;
  if (demand.price) {
    const std::int64_t worst =
        demand.cap.value_or(std::max(demand.model_max_output, kOutputHeldMax));
    size.cost = demand.price->cost(demand.input_bound, worst * demand.choices);
  }
  return size;
}

bool can_be_counted(const Target& target) {
  return target.facts.tariff ||
         std::ranges::count(target.deployment->limits, Unit::usd, &Limit::unit) == 0;
}

std::int64_t retries_after(const Relay& failed, const RouterConfig& router) {
  const auto own = router.model_retry_policies.find(failed.target().name);
  const RetryPolicy& policy =
      own == router.model_retry_policies.end() ? router.retry_policy : own->second;
  std::optional<std::int64_t> retries = policy.failed;
  if (failed.trouble() == Trouble::throttled) retries = policy.throttled;
  if (failed.trouble() == Trouble::account) retries = policy.account;
  if (failed.error() && failed.error()->cause == Cause::upstream_timeout)
    retries = policy.timed_out;
  return retries.value_or(failed.target().deployment->retries);
}

// The widest owner is the tenant, so that making more keys wins no larger share.
void set_tenant(Ticket& ticket, const Parties& parties) {
  for (const Party& party : parties.all) {
    if (party.scope == Scope::gateway || party.scope == Scope::customer) continue;
    if (ticket.tenant == kNobody) ticket.tenant = party.id;
    if (party.terms->weight) {
      ticket.weight = *party.terms->weight;
      return;
    }
  }
}

}  // namespace

Itinerary::Itinerary(Gateway& gateway, const Catalogue& catalogue, const Caller& caller,
                     Applicant& applicant, Start start)
    : catalogue_{catalogue},
      caller_{caller},
      applicant_{applicant},
      start_{std::move(start)},
      placement_{gateway.models.router(), gateway.clock, gateway.quota.counters().shared()},
      fallbacks_{config().router, start_.route->targets.front()->name} {
  set_tenant(placement_.ticket, caller.parties);
  if (const std::string_view session = start_.session; !session.empty()) {
    placement_.ticket.session = XXH3_64bits(session.data(), session.size());
  }
  aim(start_.route);
}

void Itinerary::aim(std::shared_ptr<const Route> route) {
  route_ = std::move(route);
  Ticket& ticket = placement_.ticket;
  ticket.lane = route_->lane.get();
  ticket.tried = 0;
  ticket.has_fallback = next_model(Trouble::failed).has_value();
  retries_here_ = 0;
  first_sent_.reset();
}

Result<> Itinerary::check_queue(Priority priority) {
  placement_.ticket.priority = priority;
  if (!placement_.is_shed()) return {};
  return placement_.refusal(State::shed, likely_target()->name);
}

Task<Result<std::shared_ptr<const Target>>> Itinerary::take_place(Priority priority) {
  Ticket& ticket = placement_.ticket;
  ticket.priority = priority;
  ticket.size = size_of(applicant_.demand, *likely_target());
  const std::uint64_t tried = ticket.tried;
  State state = placement_.enter();
  const Instant entered = ticket.queued_at;
  while (true) {
    if (state == State::waiting) {
      const auto has_left = [this] { return applicant_.has_left(); };
      state = co_await placement_.wait(applicant_.wakeup, has_left);
    }
    if (state != State::granted || !placement_.needs_confirming()) break;
    const bool is_confirmed = co_await placement_.confirm();
    if (is_confirmed) break;
    ticket.tried = tried;
    co_await sleep_for(kPauseAfterLostPlace);
    const bool is_late = http::steady_now() - entered >= config().overload.queue.timeout;
    state = is_late ? State::shed : placement_.enter();
  }
  if (state == State::granted && can_be_counted(*route_->targets[ticket.choice])) {
    co_return route_->targets[ticket.choice];
  }
  placement_.leave({});
  if (state == State::granted) co_return unpriced_model(likely_target()->name);
  if (state == State::waiting) co_return Error{Cause::caller_left, "The caller left."};
  co_return placement_.refusal(state, likely_target()->name);
}

std::optional<Micros> Itinerary::time_left(const Target& target) {
  if (!target.deployment->total_timeout) return std::nullopt;
  const Instant now = http::steady_now();
  if (!first_sent_) first_sent_ = now;
  return *first_sent_ + *target.deployment->total_timeout - now;
}

void Itinerary::note_answer(const Relay& relay) {
  if (relay.outcome() == Outcome::caller_left || relay.shortage() != nullptr) return;
  const Trouble trouble = relay.trouble();
  Answer::Kind kind = relay.has_events() ? Answer::Kind::first_token : Answer::Kind::served;
  if (trouble == Trouble::throttled) kind = Answer::Kind::throttled;
  if (trouble == Trouble::failed || trouble == Trouble::account) kind = Answer::Kind::failed;
  asked_wait_ = placement_.note_answer(kind, relay.provider_headers());
}

Task<bool> Itinerary::retry(const Relay& failed) {
  const Trouble trouble = failed.trouble();
  const Target& target = failed.target();
  if (trouble > Trouble::account || retries_here_ >= retries_after(failed, config().router))
    co_return false;
  const Micros pause =
      backoff(retries_here_, std::max(asked_wait_, config().router.least_backoff), random_number());
  const Micros left = time_left(target).value_or(Micros::max());
  const bool may_repeat =
      trouble != Trouble::account && failed.provider_headers()["x-should-retry"] != "false" &&
      pause < left &&
      asked_wait_ <=
          (placement_.ticket.has_fallback ? kWaitBeforeFallback : config().overload.queue.timeout);
  const Retry where = left > 0us ? placement_.retry(may_repeat) : Retry::no;
  if (where == Retry::no) co_return false;
  if (where == Retry::after_backoff) {
    const Instant due = http::from_now(pause);
    while (!applicant_.has_left() && http::steady_now() < due) {
      co_await applicant_.wakeup.wait_for(due - http::steady_now());
    }
  }
  ++retries_here_;
  ++retries_;
  co_return !applicant_.has_left();
}

std::optional<std::string_view> Itinerary::next_model(Trouble trouble) const {
  if (!start_.may_fall_back) return std::nullopt;
  return fallbacks_.peek(trouble, [this](std::string_view model) {
    return caller_.may_use(model) && catalogue_.route(model, start_.protocol).has_value();
  });
}

bool Itinerary::fall_back(Trouble trouble) {
  const std::optional<std::string_view> model = next_model(trouble);
  if (!model || applicant_.has_left()) return false;
  fallbacks_.move_to(*model);
  aim(catalogue_.route(*model, start_.protocol).value());
  return true;
}

void Itinerary::add_headers(http::HeaderLines& headers) const {
  if (retries_ > 0) headers.add("x-litellm-attempted-retries", retries_);
  if (fallbacks_.moves() == 0) return;
  headers.add("x-litellm-attempted-fallbacks", fallbacks_.moves());
  headers.add("x-litellm-model-group", likely_target()->name);
}

}  // namespace weir
