#include "core/loop.h"

namespace weir {
namespace {

thread_local Loop* current_loop = nullptr;

struct Park : std::suspend_always {
  explicit Park(std::coroutine_handle<>& place) : place{place} {}
  void await_suspend(std::coroutine_handle<> handle) const { place = handle; }
  std::coroutine_handle<>& place;
};

}  // namespace

Loop& Loop::current() { return *current_loop; }

void Loop::set_current(Loop* loop) { current_loop = loop; }

Task<bool> Wakeup::wait_for(Micros timeout) {
  if (!woken_) {
    resume_after(timeout);
    co_await Park{sleeper_};
  }
  co_return std::exchange(woken_, false);
}

void Wakeup::wake() {
  if (!std::exchange(woken_, true) && sleeper_) resume_after(Micros{0});
}

void Wakeup::resume_after(Micros delay) {
  timer_ = Loop::current().after(delay, [this] { std::exchange(sleeper_, {}).resume(); });
}

Task<> sleep_for(Micros delay) {
  Wakeup never_woken;
  co_await never_woken.wait_for(delay);
}

}  // namespace weir
