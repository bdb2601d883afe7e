#include "core/spare_time.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <thread>

#include "http/event_loop.h"

namespace weir {
namespace {

bool runs_idle() { return ::sched_getscheduler(0) == SCHED_IDLE; }

void run_step(SpareTime& spare_time, const std::function<void()>& step) {
  http::run_on_new_loop([&] { return spare_time.run(step); });
}

TEST(SpareTime, LeavesTheIdlePriorityForLocks) {
  SpareTime spare_time;
  std::vector<bool> was_idle;
  const auto note = [&] { was_idle.push_back(runs_idle()); };
  run_step(spare_time, [&] {
    note();
    SpareTime::at_usual_priority(note);
    note();
  });
  SpareTime::at_usual_priority(note);
  EXPECT_EQ(was_idle, (std::vector{true, false, true, false}));
}

TEST(SpareTime, TakesTheUsualPriorityAfterAStepWasStarved) {
  SpareTime spare_time;
  run_step(spare_time, [] { std::this_thread::sleep_for(std::chrono::milliseconds{310}); });
  run_step(spare_time, [] { EXPECT_FALSE(runs_idle()); });
}

TEST(SpareTime, CarriesAnExceptionThroughBothThreads) {
  SpareTime spare_time;
  const auto fail = [] { SpareTime::at_usual_priority([] { throw std::range_error{"failed"}; }); };
  EXPECT_THROW(run_step(spare_time, fail), std::range_error);
  EXPECT_NO_THROW(run_step(spare_time, [] {}));
}

}  // namespace
}  // namespace weir
