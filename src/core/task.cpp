#include "core/task.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include <array>
#include <new>

#include "core/log.h"

namespace weir {
namespace {

constexpr std::size_t kSizeStep = 256;
#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t kSpareFramesMax = 0;  // A recycled frame would hide a use after free.
#else
constexpr std::size_t kSpareFramesMax = 256;
#endif

struct SpareFrame {
  SpareFrame* next;
  std::size_t height;
};

// A stack for each size. It has no destructor, which every use would have to check for.
constinit thread_local std::array<SpareFrame*, 32> spare_frames{};

struct SpareFramesOwner {
  ~SpareFramesOwner() {
    for (SpareFrame*& top : spare_frames) {
      while (top != nullptr) ::operator delete(std::exchange(top, top->next));
    }
  }
};

[[gnu::noinline]] void* new_frame(std::size_t step) {
  thread_local const SpareFramesOwner owner;
  return ::operator new((step + 1) * kSizeStep);
}

struct Detached {
  struct promise_type {
    Detached get_return_object() {
#ifdef __SANITIZE_ADDRESS__
      // A chore that is waiting when its loop ends is left as it is: another thread may be using
      // it.
      __lsan_ignore_object(std::coroutine_handle<promise_type>::from_promise(*this).address());
#endif
      return {};
    }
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
  if (step >= spare_frames.size() || spare_frames[step] == nullptr) return new_frame(step);
  return std::exchange(spare_frames[step], spare_frames[step]->next);
}

void detail::free_frame(void* frame, std::size_t size) noexcept {
  const std::size_t step = size / kSizeStep;
  if (step >= spare_frames.size()) return ::operator delete(frame);
  SpareFrame*& top = spare_frames[step];
  const std::size_t height = top == nullptr ? 1 : top->height + 1;
  if (height > kSpareFramesMax) return ::operator delete(frame);
  top = new (frame) SpareFrame{top, height};
}

void spawn(Task<> task) { run_detached(std::move(task)); }

}  // namespace weir
