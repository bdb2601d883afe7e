#include "core/background.h"

#include "core/turns.h"

namespace weir {

Background::Background(int threads) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { work(); });
}

Background::~Background() {
  const std::scoped_lock lock{mutex_};
  stopping_ = true;
  changed_.notify_all();
}

Task<> Background::run(Job job) {
  struct Handover : std::suspend_always {
    Handover(Background& pool, Job& job) : pool{pool}, job{job} {}
    void await_suspend(std::coroutine_handle<> caller) {
      const std::scoped_lock lock{pool.mutex_};
      pool.jobs_.emplace_back([this, caller, &loop = Loop::current()] {
        try {
          job();
        } catch (...) {
          exception = std::current_exception();
        }
        loop.post([caller] { caller.resume(); });
      });
      pool.changed_.notify_one();
    }
    Background& pool;
    Job& job;
    std::exception_ptr exception;
  };
  Handover handover{*this, job};
  co_await handover;
  if (handover.exception) std::rethrow_exception(handover.exception);
}

void Background::drain() {
  std::unique_lock lock{mutex_};
  drained_.wait(lock, [this] { return jobs_.empty() && running_ == 0; });
}

void Background::work() {
  take_short_turns();
  std::unique_lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    ++running_;
    lock.unlock();
    job();
    lock.lock();
    if (--running_ == 0) drained_.notify_all();
  }
}

}  // namespace weir
