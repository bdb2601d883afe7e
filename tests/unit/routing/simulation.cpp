#include "routing/simulation.h"

namespace weir::sim {

Simulation::Simulation(std::vector<Router::Deployment> deployments, RoutingRules rules) {
  std::vector<std::string_view> ids;
  for (const auto& deployment : deployments) ids.push_back(deployment.id);
  router.configure(std::move(rules), deployments, {}, moment());
  lane_ = router.lane("model", ids);
  provider = [this](const Call&, std::size_t) {
    const Micros time = about(200ms);
    return Reply{time, time};
  };
}

Simulation::~Simulation() = default;

Moment Simulation::moment() const {
  return {Time{std::chrono::days{20'000}} + now_, Instant{1000h} + now_};
}

Micros Simulation::about(Micros mean) { return mean / 2 + Micros{random_() % mean.count()}; }

void Simulation::offer(const Call& call, double per_second, Micros from, Micros to) {
  const Micros next = from + from_seconds(std::exponential_distribution{per_second}(random_));
  if (next >= to) return;
  at(next, [=, this] {
    send(call);
    offer(call, per_second, next, to);
  });
}

void Simulation::run() {
  while (!events_.empty()) {
    const auto event = events_.extract(events_.begin());
    now_ = std::max(now_, event.key());
    event.mapped()();
  }
}

void Simulation::send(const Call& call) {
  const auto flight = std::make_shared<Flight>();
  flight->call = call;
  flight->began = now_;
  Ticket& ticket = flight->ticket;
  ticket.priority = call.priority;
  ticket.tenant = call.tenant;
  ticket.weight = call.weight;
  ticket.lane = lane_.get();
  ticket.size = call.size;
  ticket.session = call.session;
  enter(flight);
}

void Simulation::enter(const Handle& flight) {
  const Ticket::State state = router.enter(flight->ticket, moment());
  if (state == Ticket::State::waiting) return poll(flight);
  proceed(flight, state);
}

void Simulation::poll(const Handle& flight) {
  const auto again = [this, flight, number = ++flight->polls] {
    if (flight->polls == number) poll(flight);
  };
  const auto [state, when] = router.poll(flight->ticket, moment(), [=, this] { at(now_, again); });
  if (state == Ticket::State::waiting) return at(now_ + (when - moment().steady), again);
  proceed(flight, state);
}

void Simulation::proceed(const Handle& flight, Ticket::State state) {
  if (state != Ticket::State::granted) {
    router.leave(flight->ticket, {}, moment());
    return end(*flight, false);
  }
  ++attempts;
  const Reply reply = provider(flight->call, flight->ticket.choice);
  at(now_ + reply.head, [=, this] { router.note_answer(flight->ticket, reply.answer, moment()); });
  at(now_ + reply.end, [=, this] { finish_attempt(flight, reply.answer); });
}

void Simulation::finish_attempt(const Handle& flight, const Answer& answer) {
  const bool served = answer.kind <= Answer::Kind::first_token;
  router.leave(flight->ticket, served ? flight->call.size : CallSize{}, moment());
  if (served || flight->retries == 2) return end(*flight, served);
  const Retry retry = router.retry_for(flight->ticket, true, moment().steady);
  if (retry == Retry::no) return end(*flight, false);
  const Micros pause =
      backoff(flight->retries++, answer.report.retry_after.value_or(0s), random_());
  at(now_ + (retry == Retry::elsewhere ? 0s : pause), [=, this] { enter(flight); });
}

void Simulation::end(const Flight& flight, bool served) {
  ended.push_back({flight.call, flight.began, now_ - flight.began, served, flight.ticket.choice});
  if (on_end) on_end(Ended{ended.back()});
}

std::vector<Ended> Simulation::ended_if(const std::function<bool(const Ended&)>& test) const {
  std::vector<Ended> found;
  std::ranges::copy_if(ended, std::back_inserter(found), test);
  return found;
}

double served_share(const std::vector<Ended>& calls) {
  return static_cast<double>(std::ranges::count_if(calls, &Ended::served)) /
         static_cast<double>(calls.size());
}

double served_tokens(const std::vector<Ended>& calls) {
  std::int64_t tokens = 0;
  for (const Ended& each : calls) tokens += each.served ? each.call.size.in(Unit::tokens) : 0;
  return static_cast<double>(tokens);
}

Micros p99(const std::vector<Ended>& calls) {
  std::vector<Micros> times;
  for (const Ended& each : calls) times.push_back(each.took);
  std::ranges::sort(times);
  return times.at(times.size() * 99 / 100);
}

}  // namespace weir::sim
