#include "core/turns.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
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

constexpr std::chrono::nanoseconds kTurn = std::chrono::microseconds{100};

constinit thread_local bool gives_way = false;
constinit thread_local std::chrono::steady_clock::time_point turn_ends;

}  // namespace

// Yielding costs a thread the rest of its turn, so a long turn would starve it.
void take_short_turns() {
  gives_way = true;
  Scheduling turns{};
  ::syscall(SYS_sched_getattr, 0, &turns, sizeof turns, 0);
  turns.turn_nanos = kTurn.count();
  ::syscall(SYS_sched_setattr, 0, &turns, 0);
}

void give_way() {
  if (!gives_way || std::chrono::steady_clock::now() < turn_ends) return;
  std::this_thread::yield();
  turn_ends = std::chrono::steady_clock::now() + kTurn;
}

}  // namespace weir
