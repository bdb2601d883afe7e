#pragma once

#include <coroutine>
#include <cstddef>
#include <exception>
#include <optional>
#include <utility>

namespace weir {

template <typename T>
class Task;

namespace detail {

// Frames are recycled on their thread: a request makes about ten.
void* allocate_frame(std::size_t size);
void free_frame(void* frame, std::size_t size) noexcept;

struct PromiseBase {
  struct ResumeCaller : std::suspend_always {
    template <typename Promise>
    void await_suspend(std::coroutine_handle<Promise> self) const noexcept {
      if (const auto caller = self.promise().caller) caller.resume();
    }
  };

  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized form is the match.
  static void* operator new(std::size_t size) { return allocate_frame(size); }
  static void operator delete(void* frame, std::size_t size) { free_frame(frame, size); }
  static std::suspend_always initial_suspend() noexcept { return {}; }
  static ResumeCaller final_suspend() noexcept { return {}; }
  void unhandled_exception() noexcept { exception = std::current_exception(); }

  std::coroutine_handle<> caller;  // Set only once the task has had to wait.
  std::exception_ptr exception;
};

template <typename T>
struct Promise : PromiseBase {
  Task<T> get_return_object();
  void return_value(T returned) { value.emplace(std::move(returned)); }
  std::optional<T> value;
};

template <>
struct Promise<void> : PromiseBase {
  Task<void> get_return_object();
  void return_void() const noexcept {}
};

}  // namespace detail

// A coroutine that starts when awaited and stays on one thread.
//
// GCC 12 destroys a lambda's captures or a braced aggregate twice when it is written inside a
// co_await expression. Name such an argument first, then move it in.
template <typename T = void>
class [[nodiscard]] Task {
 public:
  using promise_type = detail::Promise<T>;

  explicit Task(std::coroutine_handle<promise_type> handle) : handle_{handle} {}
  Task(Task&& other) noexcept : handle_{std::exchange(other.handle_, {})} {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (handle_) handle_.destroy();
  }

  // Running the task here keeps the stack flat in a loop of tasks that never wait.
  bool await_ready() {
    handle_.resume();
    return handle_.done();
  }
  void await_suspend(std::coroutine_handle<> caller) noexcept { handle_.promise().caller = caller; }
  T await_resume() {
    auto& promise = handle_.promise();
    if (promise.exception) std::rethrow_exception(promise.exception);
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it returned or it threw.
    if constexpr (!std::is_void_v<T>) return std::move(*promise.value);
  }

 private:
  std::coroutine_handle<promise_type> handle_;
};

template <typename T>
Task<T> detail::Promise<T>::get_return_object() {
  return Task<T>{std::coroutine_handle<Promise>::from_promise(*this)};
}

inline Task<void> detail::Promise<void>::get_return_object() {
  return Task<void>{std::coroutine_handle<Promise>::from_promise(*this)};
}

// Runs a task on this thread with nobody waiting for it. An exception is logged.
void spawn(Task<> task);

}  // namespace weir
