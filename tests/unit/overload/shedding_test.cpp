#include "overload/shedding.h"

#include <gtest/gtest.h>

namespace weir {
namespace {

using namespace std::chrono_literals;
using enum Priority;

TEST(Load, IsTheHighestSignal) {
  EXPECT_EQ(load_percent({}), 0);
  EXPECT_EQ(load_percent({.calls = {30, 100}, .buffered_bytes = {9, 10}}), 90);
  EXPECT_EQ(load_percent({.calls = {30, 100}, .descriptors = {2000, 1024}}), 100);
}

TEST(Load, DelaysReachTheStepsFarApart) {
  EXPECT_EQ(load_percent({.loop_lag = 56ms}), 84);
  EXPECT_EQ(load_percent({.loop_lag = 57ms}), 85);
  EXPECT_EQ(load_percent({.loop_lag = 190ms}), 95);
  EXPECT_EQ(load_percent({.loop_lag = 1999ms}), 99);
  EXPECT_EQ(load_percent({.loop_lag = 2s}), 100);
  EXPECT_EQ(load_percent({.ledger_lag = 570ms}), 85);
}

TEST(Shedder, ShedsLowThenNormalThenAll) {
  Shedder shedder;
  EXPECT_TRUE(shedder.admits(84, low, {}));
  EXPECT_FALSE(shedder.admits(85, low, {}));
  EXPECT_TRUE(shedder.admits(94, normal, {}));
  EXPECT_FALSE(shedder.admits(95, normal, {}));
  EXPECT_TRUE(shedder.admits(99, critical, {}));
  EXPECT_FALSE(shedder.admits(100, critical, {}));
  EXPECT_TRUE(shedder.admits(99, critical, {}));
}

TEST(Shedder, ResumesOnlyWellUnderTheStep) {
  Shedder shedder;
  EXPECT_TRUE(shedder.admits(96, critical, {}));
  EXPECT_FALSE(shedder.admits(91, normal, {}));
  EXPECT_TRUE(shedder.admits(90, normal, {}));
  EXPECT_FALSE(shedder.admits(81, low, {}));
  EXPECT_TRUE(shedder.admits(80, low, {}));
  EXPECT_TRUE(shedder.admits(84, low, {}));
}

TEST(Shedder, ResumesWhenIdleHoweverLowTheStep) {
  Shedder shedder;
  EXPECT_FALSE(shedder.admits(3, low, {.low = 3}));
  EXPECT_TRUE(shedder.admits(0, low, {.low = 3}));
}

TEST(LagMeter, IgnoresOneStallAndLetsLowPriorityBackLast) {
  LagMeter meter;
  meter.note(900ms);
  EXPECT_EQ(meter.lag(), 0ms);
  meter.note(300ms);
  EXPECT_EQ(meter.lag(), 300ms);
  meter.note(1ms);
  const auto is_shed = [&](Priority priority) {
    return sheds(load_percent({.loop_lag = meter.lag()}), priority, true, {});
  };
  EXPECT_FALSE(is_shed(normal));
  EXPECT_TRUE(is_shed(low));
  for (Micros time{0}; time < 500ms; time += LagMeter::kInterval) meter.note(1ms);
  EXPECT_FALSE(is_shed(low));
}

}  // namespace
}  // namespace weir
