#pragma once

#include <atomic>
#include <chrono>

#include "core/background.h"

namespace weir {

// Runs the steps of long jobs when a core has nothing else to do, so that they delay no call. On a
// machine with no time to spare they take turns with other work, and so still finish.
class SpareTime {
 public:
  // As Background::run. A step should take a few tens of milliseconds at most.
  Task<> run(Job step);

 private:
  Background idle_{1};
  Background usual_{1};
  std::atomic<std::chrono::steady_clock::time_point> starved_until_;
};

}  // namespace weir
