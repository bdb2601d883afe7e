#include "core/task.h"

#include <array>
#include <new>
#include <vector>

#include "core/log.h"

namespace weir {
namespace {

constexpr std::size_t kSizeStep = 256;
#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t kSpareFramesMax = 0;  // A recycled frame would hide a use after free.
#else
constexpr std::size_t kSpareFramesMax = 256;
#endif

struct SpareFrames {
  ~SpareFrames() {
    for (const auto& frames : by_size) {
      for (void* frame : frames) ::operator delete(frame);
    }
  }
  std::array<std::vector<void*>, 32> by_size;
};
thread_local SpareFrames spare;

struct Detached {
  struct promise_type {
    static Detached get_return_object() { return {}; }
    static std::suspend_never initial_suspend() noexcept { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() { std::terminate(); }
  };
};

Detached run_detached(Task<> task) {
  try {
    co_await task;
  } catch (const std::exception& error) {
    log::error("a task failed: {}", error.what());
  }
}

}  // namespace

void* detail::allocate_frame(std::size_t size) {
  const std::size_t step = size / kSizeStep;
  if (step >= spare.by_size.size() || spare.by_size[step].empty()) {
    return ::operator new((step + 1) * kSizeStep);
  }
  void* frame = spare.by_size[step].back();
  spare.by_size[step].pop_back();
  return frame;
}

void detail::free_frame(void* frame, std::size_t size) noexcept {
  const std::size_t step = size / kSizeStep;
  if (step < spare.by_size.size() && spare.by_size[step].size() + 1 <= kSpareFramesMax) {
    spare.by_size[step].push_back(frame);
  } else {
    ::operator delete(frame);
  }
}

void spawn(Task<> task) { run_detached(std::move(task)); }

}  // namespace weir
