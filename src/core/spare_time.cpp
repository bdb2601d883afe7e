#include "core/spare_time.h"

#include <sched.h>
#include <semaphore.h>

#include <algorithm>
#include <exception>
#include <utility>

namespace weir {

// A thread cannot take the idle priority back, so this one has a partner at the usual priority,
// which deals with the queue and the loops. They take turns by semaphores, which no thread holds.
class SpareTime::IdleThread {
 public:
  using Work = absl::FunctionRef<void()>;

  IdleThread() = default;
  IdleThread(const IdleThread&) = delete;
  IdleThread& operator=(const IdleThread&) = delete;
  ~IdleThread() { idle_turn_.give(); }

  void run(Work step) { hand_over(step, idle_turn_, partner_turn_); }
  void ask_partner(Work errand) { hand_over(errand, partner_turn_, idle_turn_); }

  static IdleThread*& current() {
    thread_local IdleThread* thread = nullptr;
    return thread;
  }

 private:
  class Turn {
   public:
    Turn() { ::sem_init(&semaphore_, 0, 0); }
    void give() { ::sem_post(&semaphore_); }
    void await() {
      while (::sem_wait(&semaphore_) != 0) continue;
    }

   private:
    sem_t semaphore_{};
  };

  void hand_over(Work work, Turn& theirs, Turn& ours) {
    handed_ = &work;
    theirs.give();
    serve(ours, theirs);
    if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
  }

  // Until the other thread gives the turn with no work.
  void serve(Turn& ours, Turn& theirs) {
    for (ours.await(); handed_ != nullptr; ours.await()) {
      try {
        (*std::exchange(handed_, nullptr))();
      } catch (...) {
        thrown_ = std::current_exception();
      }
      theirs.give();
    }
  }

  Turn idle_turn_;
  Turn partner_turn_;
  const Work* handed_ = nullptr;
  std::exception_ptr thrown_;
  std::jthread thread_{[this] {
    const sched_param none{};
    ::sched_setscheduler(0, SCHED_IDLE, &none);
    current() = this;
    serve(idle_turn_, partner_turn_);
  }};
};

SpareTime::SpareTime() : idle_{std::make_unique<IdleThread>()} {}
SpareTime::~SpareTime() = default;

Task<> SpareTime::run(Job step) {
  using std::chrono::steady_clock;
  static constexpr steady_clock::duration kStarvedAfter = std::chrono::milliseconds{300};
  static constexpr steady_clock::duration kLeastRelief = std::chrono::seconds{3};

  const auto supervise = [this, &step] {
    const auto take_step = [&step] { step(); };
    const auto began = steady_clock::now();
    if (began < starved_until_) return take_step();
    idle_->run(take_step);
    const auto ended = steady_clock::now();
    if (ended - began > kStarvedAfter) {
      starved_until_ = ended + std::max(ended - began, kLeastRelief);
    }
  };
  co_await usual_.run(supervise);
}

void SpareTime::at_usual_priority(absl::FunctionRef<void()> job) {
  if (IdleThread* idle = IdleThread::current()) return idle->ask_partner(job);
  job();
}

}  // namespace weir
