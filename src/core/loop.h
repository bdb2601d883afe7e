#pragma once

#include <absl/functional/any_invocable.h>

#include <coroutine>
#include <memory>

#include "core/task.h"
#include "core/time.h"

namespace weir {

using Job = absl::AnyInvocable<void()>;

// Destroying a timer cancels it: its job never runs afterwards. The job may destroy it.
class Timer {
 public:
  virtual ~Timer() = default;
};

// One thread's event loop. A request lives on one loop from start to end.
class Loop {
 public:
  virtual ~Loop() = default;

  // The loop that this thread runs.
  static Loop& current();

  // Runs `job` on the loop, after what is ready now. The only call that other threads may make.
  virtual void post(Job job) = 0;
  // Runs `job` after `delay` of monotonic time.
  [[nodiscard]] virtual std::unique_ptr<Timer> after(Micros delay, Job job) = 0;

 protected:
  static void set_current(Loop* loop);
};

// Lets one task sleep until it is woken or a time has passed. Not for use across threads.
class Wakeup {
 public:
  // True if woken, also by a wake() that came before the wait.
  Task<bool> wait_for(Micros timeout);
  // The sleeper resumes from the loop, never inside this call.
  void wake();

 private:
  void resume_after(Micros delay);

  std::coroutine_handle<> sleeper_;
  std::unique_ptr<Timer> timer_;
  bool woken_ = false;
};

Task<> sleep_for(Micros delay);

}  // namespace weir
