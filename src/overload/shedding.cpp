#include "overload/shedding.h"

#include <algorithm>
#include <utility>

namespace weir {
namespace {

using namespace std::chrono_literals;

constexpr int kHysteresis = 5;

int percent_of(Share share) {
  return share.used >= share.limit ? 100 : static_cast<int>(share.used * 100 / share.limit);
}

// A delay has no ceiling, and on a straight scale it would pass 85% and 95% in one step. On this
// curve they lie at 5.7 and 19 times `scale`, so shedding one priority has time to work.
int percent_of(Micros delay, Micros scale) {
  return delay >= 200 * scale ? 100 : static_cast<int>(100 * delay / (delay + scale));
}

}  // namespace

std::array<int, 5> signal_percents(const LoadSignals& signals) {
  return {percent_of(signals.calls), percent_of(signals.buffered_bytes),
          percent_of(signals.descriptors), percent_of(signals.loop_lag, 10ms),
          percent_of(signals.ledger_lag, 100ms)};
}

int load_percent(const LoadSignals& signals) { return std::ranges::max(signal_percents(signals)); }

bool sheds(int percent, Priority priority, bool was_shedding, ShedSteps steps) {
  if (priority == Priority::critical) return percent >= 100;
  const int step = priority == Priority::low ? steps.low : steps.normal;
  return percent >= step || (was_shedding && percent > safe_percent(priority, steps));
}

int safe_percent(Priority priority, ShedSteps steps) {
  if (priority == Priority::critical) return 99;
  return std::max(0, (priority == Priority::low ? steps.low : steps.normal) - kHysteresis);
}

bool Shedder::admits(int percent, Priority priority, ShedSteps steps) {
  for (const Priority each : {Priority::low, Priority::normal, Priority::critical}) {
    bool& shedding = shedding_.at(static_cast<std::size_t>(each));
    shedding = sheds(percent, each, shedding, steps);
  }
  return !shedding_.at(static_cast<std::size_t>(priority));
}

void LagMeter::note(Micros lateness) {
  lag_ = std::min(lateness, std::exchange(last_, lateness));
  fading_ = std::max<Micros>(fading_ - fading_ / 64, std::min<Micros>(lag_, 85ms));
}

}  // namespace weir
