#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>

#include "core/loop.h"

namespace weir::test {

// This thread's loop, driven by the test. Its time stands still: a timer fires when pass() reaches
// it, except that pauses of up to 10 ms are skipped.
class TestLoop final : public Loop {
 public:
  template <typename T>
  using Pending = std::shared_ptr<std::optional<T>>;

  TestLoop() { set_current(this); }
  ~TestLoop() override { set_current(nullptr); }

  void post(Job job) override {
    const std::scoped_lock lock{mutex_};
    posted_.push_back(std::move(job));
    changed_.notify_one();
  }

  std::unique_ptr<Timer> after(Micros delay, Job job) override {
    auto timer = std::make_unique<TestTimer>(std::move(job));
    alarms_.push_back({delay <= kSkippedPause ? elapsed_ : elapsed_ + delay, timer->job});
    return timer;
  }

  template <typename T>
  Pending<T> start(Task<T> task) {
    auto pending = std::make_shared<std::optional<T>>();
    spawn(keep_result(std::move(task), pending));
    return pending;
  }

  template <typename T>
  T finish(const Pending<T>& pending) {
    while (!*pending) {
      if (!run_ready()) wait_for_post();
    }
    return std::move(**pending);
  }

  template <typename T>
  T run(Task<T> task) {
    return finish(start(std::move(task)));
  }

  void pass(Micros time) {
    elapsed_ += time;
    while (run_ready()) {
    }
  }

 private:
  static constexpr Micros kSkippedPause = std::chrono::milliseconds{10};
  static constexpr auto kHang = std::chrono::minutes{1};

  struct TestTimer : Timer {
    explicit TestTimer(Job to_run) : job{std::make_shared<Job>(std::move(to_run))} {}
    std::shared_ptr<Job> job;
  };
  struct Alarm {
    Micros due;
    std::weak_ptr<Job> job;
  };

  template <typename T>
  static Task<> keep_result(Task<T> task, Pending<T> pending) {
    pending->emplace(co_await task);
  }

  bool run_ready() {
    std::deque<Job> ready;
    {
      const std::scoped_lock lock{mutex_};
      ready.swap(posted_);
    }
    alarms_.remove_if([&](const Alarm& alarm) {
      if (alarm.due > elapsed_) return alarm.job.expired();
      ready.emplace_back([weak = alarm.job] {
        if (const auto job = weak.lock()) (*job)();
      });
      return true;
    });
    for (Job& job : ready) job();
    return !ready.empty();
  }

  void wait_for_post() {
    std::unique_lock lock{mutex_};
    if (!changed_.wait_for(lock, kHang, [this] { return !posted_.empty(); })) {
      throw std::runtime_error{"the task waits for something that never comes"};
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> posted_;
  std::list<Alarm> alarms_;
  Micros elapsed_{0};
};

}  // namespace weir::test
