#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>
#include <memory>

#include "core/background.h"

namespace weir {

// Runs the steps of long jobs when a core has nothing else to do, so that they delay no call. On a
// machine with no time to spare they take turns with other work, and so still finish.
class SpareTime {
 public:
  SpareTime();
  ~SpareTime();

  // As Background::run. A step should take a few tens of milliseconds at most.
  Task<> run(Job step);
  void drain() { usual_.drain(); }

  // A step may be set aside for seconds at any point, so it must take shared locks only inside
  // this. Anywhere else it just runs `job`.
  static void at_usual_priority(absl::FunctionRef<void()> job);

 private:
  class IdleThread;

  std::unique_ptr<IdleThread> idle_;
  std::chrono::steady_clock::time_point starved_until_;
  Background usual_{1};
};

}  // namespace weir
