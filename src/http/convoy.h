#pragma once

#include <coroutine>
#include <cstddef>
#include <vector>

namespace weir::http {

// Moves the tasks that are ready together through their steps side by side: all read, then all
// work, then all write. Kernel and program would otherwise push each other out of the processor's
// caches at every call.
class Convoy {
 public:
  struct Halt : std::suspend_always {
    [[nodiscard]] bool await_ready() const { return convoy == nullptr; }
    void await_suspend(std::coroutine_handle<> task) const { convoy->halted_.push_back(task); }
    Convoy* convoy = nullptr;
  };

  // Lets the others catch up. A task with much in hand goes on alone, while that is still cached.
  Halt halt(std::size_t bytes_in_hand) {
    if (!is_moving_ || bytes_in_hand > kTaskBytesMax) return {};
    bytes_ += bytes_in_hand;
    return {{}, this};
  }

  // Calls `start` with each number below `count`, and returns once every task that this set off
  // has ended or waits for something else.
  template <typename Start>
  void run(std::size_t count, Start start) {
    is_moving_ = true;
    for (std::size_t i = 0; i < count; ++i) {
      start(i);
      if (halted_.size() >= kTasksMax || bytes_ >= kBytesMax) move_on();
    }
    move_on();
    is_moving_ = false;
  }

 private:
  static constexpr std::size_t kTaskBytesMax = std::size_t{64} * 1024;
  static constexpr std::size_t kBytesMax = std::size_t{256} * 1024;  // Well within a core's cache.
  static constexpr std::size_t kTasksMax = 64;

  void move_on() {
    while (!halted_.empty()) {
      halted_.swap(going_);
      for (const auto task : going_) task.resume();
      going_.clear();
    }
    bytes_ = 0;
  }

  std::vector<std::coroutine_handle<>> halted_;
  std::vector<std::coroutine_handle<>> going_;
  std::size_t bytes_ = 0;
  bool is_moving_ = false;
};

}  // namespace weir::http
