#include "overload/load.h"

#include <fmt/core.h>

#include "http/allotment.h"
#include "http/instant.h"
#include "http/reactor.h"
#include "http/resources.h"

namespace weir {
namespace {

constexpr Micros kSampleInterval = LagMeter::kInterval;

}  // namespace

// Samples the delays while calls keep coming, and sleeps when they stop.
class Load::LoopWatch {
 public:
  void note_call(Load& load) {
    has_calls_ = true;
    if (!timer_) sample(load);
  }

  Shedder shedder;
  LagMeter loop;
  Micros ledger_lag{0};

 private:
  void sample(Load& load) {
    ledger_lag = load.ledger_lag_();
    const http::Instant due = http::from_now(kSampleInterval);
    timer_ = Loop::current().after(kSampleInterval, [this, due, &load] {
      loop.note(std::max(http::steady_now() - due, Micros{0}));
      if (std::exchange(has_calls_, false) || loop.lag() > kSampleInterval) {
        publish(load, loop.lag());
        sample(load);
      } else {
        publish(load, Micros{0});
        timer_.reset();
      }
    });
  }

  void publish(Load& load, Micros lag) const {
    const std::scoped_lock lock{load.samples_mutex_};
    load.samples_[this] = {lag, shedder};
  }

  std::unique_ptr<Timer> timer_;
  bool has_calls_ = false;
};

Load::Load(std::function<Micros()> ledger_lag)
    : ledger_lag_{std::move(ledger_lag)}, default_buffer_budget_{http::usable_memory() / 4} {}

LoadSignals Load::signals(std::int64_t calls, Micros loop_lag, Micros ledger_lag,
                          const OverloadConfig& config) const {
  return {.calls = {calls, config.max_in_flight},
          .buffered_bytes = {http::resources.large_buffer_bytes,
                             config.max_buffered_bytes.value_or(default_buffer_budget_)},
          .descriptors = {http::resources.descriptors(), http::resources.descriptor_limit},
          .loop_lag = loop_lag,
          .ledger_lag = ledger_lag};
}

bool Load::Slot::admits(Priority priority, const OverloadConfig& config) const {
  auto& watch = http::Reactor::current().local<LoopWatch>();
  watch.note_call(load_);
  const LoadSignals signals = load_.signals(others_, watch.loop.lag(), watch.ledger_lag, config);
  return watch.shedder.admits(load_percent(signals), priority, config.steps);
}

std::int64_t Load::buffer_budget(Priority priority, const OverloadConfig& config) const {
  return config.max_buffered_bytes.value_or(default_buffer_budget_) / 100 *
         safe_percent(priority, config.steps);
}

Load::Reading Load::read(const OverloadConfig& config) const {
  std::vector<LoopSample> loops(1);  // One stands for those that have had no call yet.
  {
    const std::scoped_lock lock{samples_mutex_};
    for (const auto& [watch, sample] : samples_) loops.push_back(sample);
  }
  const Micros worst_lag = std::ranges::max(loops, {}, &LoopSample::lag).lag;
  Reading reading{.signals = signals(in_flight(), worst_lag, ledger_lag_(), config)};
  for (const Priority priority : {Priority::low, Priority::normal, Priority::critical}) {
    const auto refuses = [&](LoopSample& loop) {
      LoadSignals own = reading.signals;
      own.loop_lag = loop.lag;
      return !loop.shedder.admits(load_percent(own), priority, config.steps);
    };
    if (std::ranges::any_of(loops, refuses)) reading.shed.push_back(priority);
  }
  return reading;
}

Error shed_error(Priority priority) {
  return {Cause::overloaded,
          fmt::format("The gateway is overloaded and is shedding calls of {} priority. This one "
                      "cost nothing; please try again shortly.",
                      name_of(priority)),
          "", std::chrono::seconds{1}};
}

}  // namespace weir
