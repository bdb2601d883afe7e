#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "config/router_config.h"
#include "core/units.h"

namespace weir {

// A resource that runs out.
struct Share {
  std::int64_t used = 0;
  std::int64_t limit = 1;
};

// What the gateway itself may run short of.
struct LoadSignals {
  Share calls;
  Share buffered_bytes;
  Share descriptors;
  Micros loop_lag{0};
  Micros ledger_lag{0};  // How long the oldest charge has waited to be written.
};

// Each signal in percent, in the order of LoadSignals.
std::array<int, 5> signal_percents(const LoadSignals& signals);
// The highest of the signals. At 100 nothing more is taken.
int load_percent(const LoadSignals& signals);

// A priority that is being shed stays so until the load is five points under its step.
bool sheds(int percent, Priority priority, bool was_shedding, ShedSteps steps);

// The highest load at which a priority is never shed.
int safe_percent(Priority priority, ShedSteps steps);

// Remembers which priorities are being shed. Not thread-safe.
class Shedder {
 public:
  bool admits(int percent, Priority priority, ShedSteps steps);

 private:
  std::array<bool, 3> shedding_{};
};

// How far behind a loop runs, from how late its timers are. One stall is not load: it takes two
// late timers in a row. Shedding ends the lag but not its cause, so a lag fades over about half a
// second, at a level that keeps only low priority out.
class LagMeter {
 public:
  static constexpr Micros kInterval = std::chrono::milliseconds{10};  // Between timers.

  void note(Micros lateness);
  [[nodiscard]] Micros lag() const { return std::max(lag_, fading_); }

 private:
  Micros last_{0};
  Micros lag_{0};
  Micros fading_{0};
};

}  // namespace weir
