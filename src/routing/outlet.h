#pragma once

#include <memory>

#include "routing/adaptive_limit.h"
#include "routing/allowance.h"
#include "routing/breaker.h"
#include "routing/ceiling.h"
#include "routing/throttle.h"

namespace weir {

// What the config says about one deployment. A wildcard's models share it.
struct DeploymentState {
  double weight = 1;
  std::int64_t order = 0;
  bool adapts_concurrency = false;
  Allowance allowance;
};

// How a provider took one attempt.
struct Answer {
  enum class Kind : std::uint8_t {
    served,       // Or refused through the caller's fault, which shows that it works.
    first_token,  // Served, and the stream has just begun.
    throttled,
    failed,
  };
  Kind kind = Kind::served;
  LimitReport report;
};

// A mean that follows its recent values.
class Average {
 public:
  void add(double value) { mean_ += (value - mean_) / (count_ = std::min(count_ + 1, 64)); }
  [[nodiscard]] bool is_known() const { return count_ > 0; }
  [[nodiscard]] double value() const { return mean_; }

 private:
  double mean_ = 0;
  int count_ = 0;
};

// One model at one deployment, with all that has been learned about it. Not thread-safe.
class Outlet {
 public:
  // One attempt, from take() to release().
  struct Lease {
    CallSize size;
    Instant sent;
    std::int64_t in_flight = 0;
    std::array<Ceiling::Mark, kReportedUnits.size()> marks;
    Allowance::Holds holds;
    SharedUse shared;
  };

  Outlet(std::shared_ptr<DeploymentState> deployment, std::uint64_t seed)
      : deployment_{std::move(deployment)}, seed_{seed} {}

  [[nodiscard]] const DeploymentState& deployment() const { return *deployment_; }
  [[nodiscard]] const Breaker& breaker() const { return breaker_; }
  [[nodiscard]] const Throttle& throttle() const { return throttle_; }
  [[nodiscard]] std::int64_t in_flight() const { return in_flight_; }
  // Among outlets of one order, the lowest takes the call. Equal draws make equal choices.
  [[nodiscard]] double rank(Strategy strategy, std::uint64_t draw) const;
  // How fast it would take this many calls of this size. Infinite if nothing is known to bound it.
  [[nodiscard]] double calls_per_second(std::int64_t count, const CallSize& usual,
                                        Moment now) const;
  [[nodiscard]] Micros usual_duration() const { return from_seconds(seconds_.value()); }

  Room room_for(const CallSize& size, Moment now);
  void take(Lease& lease, const RouterConfig& config, Moment now);
  void note_answer(Lease& lease, const Answer& answer, const RouterConfig& config, Instant now);
  void release(Lease& lease, const CallSize& used, Moment now);

 private:
  [[nodiscard]] std::optional<std::int64_t> found_concurrency() const;

  std::shared_ptr<DeploymentState> deployment_;
  std::uint64_t seed_;
  Breaker breaker_;
  Throttle throttle_;
  std::array<Ceiling, kReportedUnits.size()> ceilings_;
  AdaptiveLimit adaptive_;
  Average seconds_;
  std::int64_t in_flight_ = 0;
  std::int64_t tokens_in_flight_ = 0;
};

}  // namespace weir
