#pragma once

#include <atomic>
#include <cstdint>

#include "config/config.h"

namespace weir {

// The model calls in flight, on all threads.
class Load {
 public:
  // Counts one call for as long as it lives.
  class Slot {
   public:
    explicit Slot(Load& load) : load_{load}, others_{load.in_flight_.fetch_add(1)} {}
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot() { load_.in_flight_.fetch_sub(1); }

    // An error if the calls that were there first leave no room for this priority.
    [[nodiscard]] Result<> admits(Priority priority, const OverloadConfig& config) const;

   private:
    Load& load_;
    std::int64_t others_;
  };

  [[nodiscard]] std::int64_t in_flight() const { return in_flight_.load(); }

 private:
  std::atomic<std::int64_t> in_flight_{0};
};

}  // namespace weir
