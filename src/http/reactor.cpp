#include "http/reactor.h"

#include <atomic>
#include <csignal>
#include <deque>
#include <mutex>
#include <vector>

#include "core/log.h"
#include "http/buffer.h"
#include "http/poller.h"
#include "http/timer_queue.h"

namespace weir::http {
namespace {

void run_logging_failure(Job& job) {
  try {
    job();
  } catch (const std::exception& error) {
    log::error("a job failed: {}", error.what());
  }
}

class EpollReactor final : public Reactor {
 public:
  void run(Job first) override {
    const Running running{*this};
    first();
    while (!is_stopped_) take_turn();
  }

  void stop() override {
    is_stopped_ = true;
    post([] {});
  }

  // A batch of jobs wakes the loop once, and not under the lock that it needs at once.
  void post(Job job) override {
    std::unique_lock lock{mutex_};
    if (!poller_) return;
    posted_.push_back(std::move(job));
    if (!std::exchange(is_asleep_, false)) return;
    const std::shared_ptr<const Poller> poller = poller_;
    lock.unlock();
    poller->ring();
  }

  std::unique_ptr<Timer> after(Micros delay, Job job) override {
    const Instant due = from_now(delay);
    if (delay > Micros{0}) {
      set_alarm(due);
    } else if (!std::exchange(timers_posted_, true)) {
      post([this] {
        timers_posted_ = false;
        run_timers();
      });
    }
    return timers_.add(due, std::move(job));
  }

  std::shared_ptr<Descriptor> adopt(int fd, Descriptor::Listener& listener) override {
    return poller_->adopt(fd, listener);
  }

 private:
  // Makes the loop this thread's own for a scope. Scopes may nest.
  class Running {
   public:
    explicit Running(EpollReactor& reactor) : outer_{std::exchange(innermost, &reactor)} {
      set_current(innermost);
    }
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running() {
      innermost->retire();
      Buffer::free_spares();
      innermost = outer_;
      set_current(innermost);
    }

   private:
    static inline thread_local EpollReactor* innermost = nullptr;
    EpollReactor* outer_;
  };

  void retire() override {
    destroy_locals();
    std::unique_lock lock{mutex_};
    const auto poller = std::move(poller_);
    const auto never_run = std::move(posted_);
    lock.unlock();  // Destroying a job may post another.
  }

  // A timer waits for the sockets that were ready with it, as a request does.
  void take_turn() {
    await_work();
    const bool alarm_has_rung = steady_now() >= alarm_due_;
    poller_->dispatch(convoy);
    if (alarm_has_rung && !is_stopped_) {
      alarm_due_ = Instant::max();
      run_timers();
    }
    if (!is_stopped_) run_posted();
  }

  void await_work() {
    std::unique_lock lock{mutex_};
    const bool may_sleep = is_asleep_ = posted_.empty() && !is_stopped_;
    lock.unlock();
    poller_->wait(may_sleep);
    lock.lock();
    is_asleep_ = false;
  }

  void run_posted() {
    {
      const std::scoped_lock lock{mutex_};
      posted_.swap(batch_);
    }
    convoy.run(batch_.size(), [this](std::size_t i) { run_logging_failure(batch_[i]); });
    batch_.clear();
  }

  // The alarm is only ever moved earlier. Most timers are cancelled, and ringing for nothing now
  // and then is cheaper than a system call for each.
  void set_alarm(Instant due) {
    if (due >= alarm_due_ || !poller_) return;
    alarm_due_ = due;
    poller_->set_alarm(due - steady_now());
  }

  void run_timers() {
    const Instant now = steady_now();
    while (Job job = timers_.take_due(now)) run_logging_failure(job);
    if (timers_posted_) return;  // That run will set the alarm.
    if (const auto next = timers_.earliest()) set_alarm(*next);
  }

  std::mutex mutex_;  // Guards the next two, and poller_ against other threads.
  std::vector<Job> posted_;
  bool is_asleep_ = false;
  std::shared_ptr<Poller> poller_ = std::make_shared<Poller>();
  std::atomic<bool> is_stopped_ = false;
  std::vector<Job> batch_;
  TimerQueue timers_;
  bool timers_posted_ = false;
  Instant alarm_due_ = Instant::max();
};

}  // namespace

Reactor::Handle Reactor::make() {
  // OpenSSL writes to sockets without MSG_NOSIGNAL.
  std::signal(SIGPIPE, SIG_IGN);
  static std::mutex mutex;
  static auto& shells = *new std::deque<EpollReactor>;
  const std::scoped_lock lock{mutex};
  return Handle{&shells.emplace_back()};
}

}  // namespace weir::http
