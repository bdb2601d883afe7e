#include <gtest/gtest.h>

#include "limits/claim.h"
#include "support/test_clock.h"
#include "support/test_limits.h"

namespace weir::test {
namespace {

// One limit's cell, with the clock beside it.
struct Gauge {
  explicit Gauge(Limit counted) : limit{std::move(counted)} { learn(); }

  [[nodiscard]] Cell cell() const { return cell_for(limit, 1, {}, now); }
  void learn() {
    if (limit.is_quota()) state.adopt_level(cell(), {}, now);
  }
  void charge(std::int64_t amount, Micros age = {}) {
    state.advance(cell(), now);
    state.charge(cell_for(limit, 1, {}, now - age), amount, now - age, now);
  }
  Reading after(Micros step) {
    now += step;
    state.advance(cell(), now);
    return state.read(cell(), now);
  }

  Limit limit;
  Time now = kNoon;
  CellState state;
};

Gauge bucket() { return Gauge{limit_of(60, Unit::tokens, "minute")}; }

TEST(Cell, IsNamedBySubjectAndNotByAmount) {
  const auto name = [](const Limit& limit) { return cell_for(limit, 1, {}, kNoon).id.name; };
  const Limit daily = limit_of(1, Unit::tokens, "day");
  Limit for_a_model = daily;
  for_a_model.models = {"m"};

  EXPECT_EQ(name(daily), name(limit_of(2, Unit::tokens, "24h")));
  EXPECT_NE(name(daily), name(limit_of(1, Unit::tokens, "week")));
  EXPECT_NE(name(daily), name(limit_of(1, Unit::usd, "day")));
  EXPECT_NE(name(daily), name(limit_of(1, Unit::tokens, "day", {}, Mode::soft)));
  EXPECT_NE(name(daily), name(for_a_model));
}

TEST(Cell, DrainsTheSameInSmallStepsAsInOne) {
  Gauge often{limit_of(7, Unit::tokens, "second")};
  often.charge(7);
  for (int step = 0; step < 999; ++step) often.after(1ms);
  EXPECT_EQ(often.after(999us).level, 1);
  EXPECT_EQ(often.after(1us).level, 0);
}

TEST(Cell, TheLargestAmountsAndLongestWaitsDoNotOverflow) {
  Gauge fast{limit_of(kAmountMax, Unit::usd, "second")};
  fast.charge(kAmountMax);
  EXPECT_EQ(fast.after(500ms).level, kAmountMax / 2 + 1);
  EXPECT_EQ(fast.after(std::chrono::years{100}).level, 0);

  Gauge slow{limit_of(1, Unit::usd, "month", Algorithm::token_bucket)};
  slow.charge(kAmountMax);
  EXPECT_EQ(slow.after({}).empty_at, kNever);

  Gauge window{limit_of(1, Unit::usd, "day")};
  for (int i = 0; i < 2000; ++i) window.charge(kAmountMax);
  EXPECT_EQ(window.after({}).level, kAmountMax);
}

TEST(Cell, AClockThatStepsBackDoesNotFreezeABucket) {
  Gauge gauge = bucket();
  gauge.charge(60);
  EXPECT_EQ(gauge.after(-1h).level, 60);
  EXPECT_EQ(gauge.after(10s).level, 50);
}

TEST(Cell, AClockThatStepsBackAndReturnsRefillsNothing) {
  Gauge gauge = bucket();
  gauge.charge(30);
  gauge.after(-1h);
  gauge.charge(30);
  EXPECT_FALSE(gauge.state.is_idle(kNoon + 1s));
  EXPECT_EQ(gauge.after(1h + 10s).level, 50);
  EXPECT_EQ(gauge.after(1h).level, 0);
}

TEST(Cell, TimesThatArriveOutOfOrderDrainNothingTwice) {
  for (const Micros delay : {100ms, 2000ms}) {
    Gauge gauge = bucket();
    gauge.charge(60);
    for (int i = 0; i < 50; ++i) {
      gauge.after(-delay);
      EXPECT_EQ(gauge.after(delay).level, 60);
    }
  }
}

TEST(Cell, AWaitToldAfterAStepBackIsLongEnough) {
  Gauge gauge = bucket();
  gauge.charge(60);
  const Time empty_at = gauge.after(-5s).empty_at;
  EXPECT_EQ(gauge.after(empty_at - gauge.now).level, 0);
}

TEST(Cell, AQuotaThatAgesIsReadAgainAfterAStepBack) {
  for (const Algorithm algorithm : {Algorithm::sliding_window, Algorithm::token_bucket}) {
    Gauge gauge{limit_of(60, Unit::tokens, "hour", algorithm)};
    gauge.charge(60);
    EXPECT_EQ(gauge.after(2h).level, 0);
    EXPECT_TRUE(gauge.after(-100ms).known);
    EXPECT_FALSE(gauge.after(-2h).known);
  }
}

TEST(Cell, UseReportedLateStillFillsABucket) {
  Gauge gauge = bucket();
  for (int i = 0; i < 20; ++i) gauge.charge(3, 5s);
  gauge.charge(10, 70s);
  EXPECT_EQ(gauge.after({}).level, 60);
}

TEST(Cell, ARefundReturnsOnlyWhatHasNotDrained) {
  Gauge gauge = bucket();
  gauge.charge(30);
  gauge.after(20s);
  gauge.charge(40);
  gauge.charge(-30, 20s);
  EXPECT_EQ(gauge.after({}).level, 40);
}

TEST(Cell, LoweringARateDoesNotProlongItsDebt) {
  Gauge gauge = bucket();
  gauge.charge(60);
  gauge.limit = limit_of(1, Unit::tokens, "minute");
  EXPECT_EQ(gauge.after(60s - 1us).level, 60);
  EXPECT_EQ(gauge.after(1us).level, 0);
}

TEST(Cell, IsIdleOnlyWithNothingHeldOrCounted) {
  Gauge gauge = bucket();
  gauge.charge(60);
  EXPECT_FALSE(gauge.state.is_idle(kNoon + 60s));
  EXPECT_TRUE(gauge.state.is_idle(kNoon + 61s));
  gauge.state.hold(gauge.cell(), 1);
  EXPECT_FALSE(gauge.state.is_idle(kNoon + 24h));
}

}  // namespace
}  // namespace weir::test
