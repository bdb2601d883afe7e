#include "http/reactor.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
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

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using ErrorCode = boost::system::error_code;
using SteadyClock = std::chrono::steady_clock;

void run_logging_failure(Job& job) {
  try {
    job();
  } catch (const std::exception& error) {
    log::error("a job failed: {}", error.what());
  }
}

class AsioReactor final : public Reactor {
 public:
  void run(Job first) override {
    const Running running{*this};
    const auto keep_alive = asio::make_work_guard(*context_);
    sockets_ = std::make_unique<Readiness>(*context_, poller_->fd());
    await_sockets();
    first();
    context_->run();
  }

  void stop() override {
    const std::scoped_lock lock{mutex_};
    if (context_) context_->stop();
  }

  // A batch of jobs wakes the loop once.
  void post(Job job) override {
    const std::scoped_lock lock{mutex_};
    if (!context_) return;
    if (posted_.empty()) asio::post(*context_, [this] { run_posted(); });
    posted_.push_back(std::move(job));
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

  void on_signals(std::initializer_list<int> signals, std::function<void(int)> handler) override {
    signals_ = std::make_unique<Signals>(*context_);
    for (const int signal : signals) signals_->add(signal);
    await_signal(std::move(handler));
  }

 private:
  using Alarm = asio::basic_waitable_timer<SteadyClock, asio::wait_traits<SteadyClock>, Executor>;
  using Readiness = asio::posix::basic_stream_descriptor<Executor>;
  using Signals = asio::basic_signal_set<Executor>;

  // Makes the loop this thread's own for a scope. Scopes may nest.
  class Running {
   public:
    explicit Running(AsioReactor& reactor) : outer_{std::exchange(innermost, &reactor)} {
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
    static inline thread_local AsioReactor* innermost = nullptr;
    AsioReactor* outer_;
  };

  void retire() override {
    destroy_locals();
    if (sockets_) sockets_->release();  // The poller closes it.
    sockets_.reset();
    poller_.reset();
    signals_.reset();
    alarm_.reset();
    std::unique_lock lock{mutex_};
    const auto context = std::move(context_);
    const auto never_run = std::move(posted_);
    lock.unlock();  // Destroying a job may post another.
  }

  void await_sockets() {
    sockets_->async_wait(Readiness::wait_read, [this](const ErrorCode& ended) {
      if (ended) return;
      poller_->dispatch(convoy);
      await_sockets();
    });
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
    if (due >= alarm_due_ || !alarm_) return;
    alarm_due_ = due;
    alarm_->expires_at(due);
    alarm_->async_wait([this](const ErrorCode& moved) {
      if (moved) return;
      alarm_due_ = Instant::max();
      run_timers();
    });
  }

  void run_timers() {
    const Instant now = steady_now();
    while (Job job = timers_.take_due(now)) run_logging_failure(job);
    if (timers_posted_) return;  // That run will set the alarm.
    if (const auto next = timers_.earliest()) set_alarm(*next);
  }

  void await_signal(std::function<void(int)> handler) {
    signals_->async_wait([this, handler = std::move(handler)](const ErrorCode& ended, int signal) {
      if (ended) return;
      post([handler, signal] { handler(signal); });
      await_signal(handler);
    });
  }

  std::mutex mutex_;  // Guards posted_, and context_ against other threads.
  std::shared_ptr<asio::io_context> context_ =
      std::make_shared<asio::io_context>(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO);
  std::shared_ptr<Poller> poller_ = std::make_shared<Poller>();
  std::unique_ptr<Readiness> sockets_;
  std::vector<Job> posted_;
  std::vector<Job> batch_;
  TimerQueue timers_;
  bool timers_posted_ = false;
  std::unique_ptr<Alarm> alarm_ = std::make_unique<Alarm>(*context_);
  Instant alarm_due_ = Instant::max();
  std::unique_ptr<Signals> signals_;
};

}  // namespace

Reactor::Handle Reactor::make() {
  // OpenSSL writes to sockets without MSG_NOSIGNAL.
  std::signal(SIGPIPE, SIG_IGN);
  static std::mutex mutex;
  static auto& shells = *new std::deque<AsioReactor>;
  const std::scoped_lock lock{mutex};
  return Handle{&shells.emplace_back()};
}

}  // namespace weir::http
