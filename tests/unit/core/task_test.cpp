#include <gtest/gtest.h>

#include <thread>

#include "core/background.h"
#include "core/loop.h"
#include "http/event_loop.h"

namespace weir {
namespace {

using namespace std::chrono_literals;
using http::run_on_new_loop;

Task<int> one(bool waits) {
  if (waits) co_await sleep_for(0us);
  co_return 1;
}

Task<> fail(bool waits) {
  co_await one(waits);
  throw std::runtime_error{"failed"};
}

TEST(Task, DoesNothingUntilAwaitedAndFreesItsArguments) {
  const auto count = std::make_shared<int>(0);
  const auto add = [](std::shared_ptr<int> total) -> Task<> {
    ++*total;
    co_return;
  };
  {
    const Task<> dropped = add(count);
  }
  EXPECT_EQ(*count, 0);
  spawn(add(count));
  EXPECT_EQ(*count, 1);
  EXPECT_EQ(count.use_count(), 1);
}

TEST(Task, KeepsTheStackFlatInALongLoop) {
  int total = 0;
  run_on_new_loop([&]() -> Task<> {
    for (int i = 0; i < 300'000; ++i) total += co_await one(i > 299'000);
  });
  EXPECT_EQ(total, 300'000);
}

TEST(Task, CarriesAnExceptionToWhoeverWaits) {
  for (const bool waits : {false, true}) {
    EXPECT_THROW(run_on_new_loop([&] { return fail(waits); }), std::runtime_error);
  }
  EXPECT_NO_THROW(spawn(fail(false)));
}

TEST(Loop, RunsPostsInOrderAndNeverInsideTheCall) {
  std::string order;
  run_on_new_loop([&]() -> Task<> {
    Wakeup done;
    Loop::current().post([&] { order += 'b'; });
    Loop::current().post([] { throw std::runtime_error{"stops nothing"}; });
    Loop::current().post([&] {
      order += 'c';
      done.wake();
    });
    order += 'a';
    co_await done.wait_for(1h);
  });
  EXPECT_EQ(order, "abc");
}

TEST(Loop, TakesPostsFromManyThreads) {
  int count = 0;
  std::vector<std::jthread> threads;
  run_on_new_loop([&]() -> Task<> {
    Wakeup done;
    const auto add = [&] {
      if (++count == 4000) done.wake();
    };
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([add, &loop = Loop::current()] {
        for (int j = 0; j < 1000; ++j) loop.post(add);
      });
    }
    co_await done.wait_for(Micros::max());
  });
  EXPECT_EQ(count, 4000);
}

TEST(Loop, RunsTimersInOrderUnlessDestroyed) {
  std::string order;
  run_on_new_loop([&]() -> Task<> {
    Loop& loop = Loop::current();
    const auto distant = loop.after(1h, [&] { order += '!'; });
    std::unique_ptr<Timer> doomed;
    std::unique_ptr<Timer> first = loop.after(0us, [&] {
      first.reset();
      doomed.reset();
      order += 'a';
    });
    doomed = loop.after(0us, [&] { order += '!'; });
    const auto second = loop.after(1ms, [&] { order += 'b'; });
    co_await sleep_for(2ms);
  });
  EXPECT_EQ(order, "ab");
}

TEST(Loop, MayBeNested) {
  run_on_new_loop([]() -> Task<> {
    const Loop* outer = &Loop::current();
    run_on_new_loop([] { return sleep_for(0us); });
    EXPECT_EQ(&Loop::current(), outer);
    co_await sleep_for(0us);
  });
}

TEST(Wakeup, TellsAWakeFromATimeout) {
  std::vector<bool> results;
  run_on_new_loop([&]() -> Task<> {
    Wakeup wakeup;
    wakeup.wake();
    wakeup.wake();
    for (const Micros timeout : {Micros{1h}, Micros{1ms}}) {
      const bool woken = co_await wakeup.wait_for(timeout);
      results.push_back(woken);
    }
    Loop::current().post([&] {
      wakeup.wake();
      EXPECT_EQ(results.size(), 2);
    });
    const bool woken = co_await wakeup.wait_for(1h);
    results.push_back(woken);
  });
  EXPECT_EQ(results, (std::vector{true, false, true}));
}

TEST(Background, WorksElsewhereAndResumesOnTheLoop) {
  Background background{2};
  const auto here = std::this_thread::get_id();
  auto worker = here;
  run_on_new_loop([&]() -> Task<> {
    Job job = [&] { worker = std::this_thread::get_id(); };
    co_await background.run(std::move(job));
    EXPECT_EQ(std::this_thread::get_id(), here);
  });
  EXPECT_NE(worker, here);
  EXPECT_THROW(run_on_new_loop([&] { return background.run([] { throw std::range_error{""}; }); }),
               std::range_error);
}

}  // namespace
}  // namespace weir
