#pragma once

#include <functional>
#include <list>
#include <random>

#include "routing/router.h"

namespace weir::sim {

using namespace std::chrono_literals;

inline constexpr Period kMinute{Period::Kind::seconds, 60};
inline Limit slots(std::int64_t count) { return Limit::make(Unit::concurrent, {}, count); }

struct Call {
  Priority priority = Priority::normal;
  OwnerId tenant = 0;
  CallSize size{100, 100};
  double weight = 1;
  std::optional<std::uint64_t> session;
};

struct Reply {
  Micros head{0};  // Both from the sending.
  Micros end{0};
  Answer answer;
};

struct Ended {
  Call call;
  Micros began;
  Micros took;
  bool served = false;
  std::size_t outlet = 0;
};

// A router between callers and providers, on a clock that jumps from event to event. It retries
// twice, as the gateway does.
class Simulation {
 public:
  using Provider = std::function<Reply(const Call&, std::size_t outlet)>;

  explicit Simulation(std::vector<Router::Deployment> deployments, RoutingRules rules = {});
  ~Simulation();

  void at(Micros time, std::function<void()> event) { events_.emplace(time, std::move(event)); }
  void send(const Call& call);
  // Open loop: arrivals at random, whatever became of earlier ones.
  void offer(const Call& call, double per_second, Micros from, Micros to);
  void run();

  [[nodiscard]] Micros now() const { return now_; }
  [[nodiscard]] Moment moment() const;
  Micros about(Micros mean);  // Within half of it either way.
  [[nodiscard]] std::vector<Ended> ended_if(const std::function<bool(const Ended&)>& test) const;

  Router router;
  Provider provider;
  std::function<void(const Ended&)> on_end;
  std::vector<Ended> ended;
  int attempts = 0;

 private:
  struct Flight {
    Call call;
    Micros began;
    Ticket ticket;
    int retries = 0;
    int polls = 0;  // Tells a stale alarm from the last one.
  };
  using Handle = std::shared_ptr<Flight>;

  void enter(const Handle& flight);
  void poll(const Handle& flight);
  void proceed(const Handle& flight, Ticket::State state);
  void finish_attempt(const Handle& flight, const Answer& answer);
  void end(const Flight& flight, bool served);

  std::shared_ptr<Lane> lane_;
  Micros now_{0};
  std::multimap<Micros, std::function<void()>> events_;
  std::mt19937_64 random_{1};
};

double served_share(const std::vector<Ended>& calls);
double served_tokens(const std::vector<Ended>& calls);
Micros p99(const std::vector<Ended>& calls);

}  // namespace weir::sim
