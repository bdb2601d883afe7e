#include "core/turns.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <thread>

namespace weir {
namespace {

// The kernel's sched_attr, whose header cannot be included beside the C library's.
struct Scheduling {
  std::uint32_t size, policy;
  std::uint64_t flags;
  std::int32_t nice;
  std::uint32_t priority;
  std::uint64_t turn_nanos, deadline, period;
};

constinit thread_local bool gives_way = false;

}  // namespace

// Yielding costs a thread the rest of its turn, so a long turn would starve it.
void take_short_turns() {
  gives_way = true;
  Scheduling turns{};
  ::syscall(SYS_sched_getattr, 0, &turns, sizeof turns, 0);
  turns.turn_nanos = 100'000;
  ::syscall(SYS_sched_setattr, 0, &turns, 0);
}

void give_way() {
  if (gives_way) std::this_thread::yield();
}

}  // namespace weir
