#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "config/config.h"
#include "overload/shedding.h"

namespace weir {

// Measures the gateway's own load. Thread-safe; loop lag and hysteresis are each loop's own.
class Load {
 public:
  explicit Load(std::function<Micros()> ledger_lag);

  // Counts one call for as long as it lives.
  class Slot {
   public:
    explicit Slot(Load& load) : load_{load}, others_{load.in_flight_.fetch_add(1)} {}
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot() { load_.in_flight_.fetch_sub(1); }

    // False if what was there before this call leaves no room for its priority.
    [[nodiscard]] bool admits(Priority priority, const OverloadConfig& config) const;

   private:
    Load& load_;
    std::int64_t others_;
  };

  struct Reading {
    LoadSignals signals;         // With the lag of the slowest loop.
    std::vector<Priority> shed;  // Those that some loop would refuse now.
  };

  [[nodiscard]] std::int64_t in_flight() const { return in_flight_.load(); }
  // How far a body may fill the buffers: to short of where its priority would be shed.
  [[nodiscard]] std::int64_t buffer_budget(Priority priority, const OverloadConfig& config) const;
  [[nodiscard]] Reading read(const OverloadConfig& config) const;

 private:
  class LoopWatch;
  struct LoopSample {
    Micros lag{0};
    Shedder shedder;
  };

  [[nodiscard]] LoadSignals signals(std::int64_t calls, Micros loop_lag, Micros ledger_lag,
                                    const OverloadConfig& config) const;

  std::function<Micros()> ledger_lag_;
  std::int64_t default_buffer_budget_;
  std::atomic<std::int64_t> in_flight_{0};
  mutable std::mutex samples_mutex_;
  std::map<const LoopWatch*, LoopSample> samples_;
};

// The refusal of a call that Slot does not admit.
Error shed_error(Priority priority);

}  // namespace weir
