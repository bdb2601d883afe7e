#include "core/spare_time.h"

#include <sched.h>

#include <algorithm>

namespace weir {

Task<> SpareTime::run(Job step) {
  using std::chrono::steady_clock;
  constexpr steady_clock::duration kStarvedAfter = std::chrono::milliseconds{300};
  constexpr steady_clock::duration kLeastRelief = std::chrono::seconds{3};

  const auto began = steady_clock::now();
  if (began < starved_until_.load()) co_return co_await usual_.run(std::move(step));
  const auto when_idle = [&step] {
    // A thread cannot take this back, which is why there are two.
    const sched_param none{};
    ::sched_setscheduler(0, SCHED_IDLE, &none);
    step();
  };
  co_await idle_.run(when_idle);
  const auto ended = steady_clock::now();
  if (ended - began > kStarvedAfter) starved_until_ = ended + std::max(ended - began, kLeastRelief);
}

}  // namespace weir
