// What every counter store must do. A new store joins at the foot of this file.
#include <gtest/gtest.h>

#include <thread>

#include "counters/memory_counters.h"
#include "support/test_clock.h"
#include "support/test_limits.h"
#include "support/test_loop.h"
#include "support/test_redis.h"

namespace weir::test {
namespace {

// A store that outlives its nodes finds its counters again by the name.
using MakeCounters = std::unique_ptr<Counters> (*)(const std::string& name);

constexpr std::array kAlgorithms{Algorithm::token_bucket, Algorithm::leaky_bucket,
                                 Algorithm::sliding_window, Algorithm::fixed_window};

Limit per_minute(std::int64_t amount, Algorithm algorithm = Algorithm::token_bucket) {
  return limit_of(amount, Unit::tokens, "minute", algorithm);
}

class Conformance : public testing::TestWithParam<MakeCounters> {
 protected:
  [[nodiscard]] Claim claim(const Limit& limit, std::int64_t amount = 0) const {
    return {.cell = cell_for(limit, owner, {}, now), .capacity = limit.burst, .amount = amount};
  }
  bool hold(std::span<Claim> claims) { return loop.run(counters->hold(claims, now)); }
  bool hold(Claim& one) { return hold({&one, 1}); }
  void release(Claim& one) { counters->release({&one, 1}, now); }
  void settle(Claim& one, std::int64_t charge) {
    one.charge = charge;
    counters->settle({&one, 1}, now, now);
  }
  bool spend(const Limit& limit, std::int64_t amount) {
    last = claim(limit, amount);
    if (!hold(last)) return false;
    settle(last, amount);
    return true;
  }
  Reading read(const Limit& limit) {
    Claim one = claim(limit);
    return loop.run(reading_of(one));
  }
  Task<Reading> reading_of(Claim& one) {
    co_await counters->read({&one, 1}, now);
    co_return one.reading;
  }
  void set_level(const Limit& limit, std::int64_t level, std::uint64_t edition = 0) {
    Claim one = claim(limit);
    Cell unbound = one.cell;
    unbound.from_ledger = false;
    CellState rebuilt;
    rebuilt.charge(unbound, level, now, now);
    one.cell.edition = edition;
    counters->peek({&one, 1}, now);
    counters->set_level(one, rebuilt, 0, now);
  }
  void restart() {
    const std::string checkpoint = counters->checkpoint(now);
    counters = GetParam()(name);
    counters->restore(checkpoint);
  }
  // Checks both sides of the moment at which `amount` next fits.
  void expect_fits_at(const Limit& limit, std::int64_t amount, Time time) {
    EXPECT_FALSE(spend(limit, amount));
    EXPECT_EQ(last.fits_at, time);
    now = time - 1us;
    EXPECT_FALSE(spend(limit, amount));
    now = time;
    EXPECT_TRUE(spend(limit, amount));
  }

  TestLoop loop;
  std::string name = TestRedis::new_name();
  std::unique_ptr<Counters> counters = GetParam()(name);
  Time now = kNoon;
  OwnerId owner = 1;
  Claim last;
};

TEST_P(Conformance, EachAlgorithmAdmitsItsLimitAndNoMore) {
  for (const Algorithm algorithm : kAlgorithms) {
    ++owner;
    const Limit limit = per_minute(100, algorithm);
    EXPECT_FALSE(spend(limit, 101));
    EXPECT_TRUE(spend(limit, 99));
    EXPECT_FALSE(spend(limit, 2));
    EXPECT_TRUE(spend(limit, 1));
    EXPECT_FALSE(spend(limit, 1));
  }
}

TEST_P(Conformance, ATokenBucketRefillsEvenlyAndSavesOnlyItsBurst) {
  Limit limit = per_minute(6);
  limit.burst = 3;
  ASSERT_TRUE(spend(limit, 3));
  expect_fits_at(limit, 1, kNoon + 10s);
  expect_fits_at(limit, 2, kNoon + 30s);
  now += std::chrono::years{1};
  EXPECT_TRUE(spend(limit, 3));
  EXPECT_FALSE(spend(limit, 1));
}

TEST_P(Conformance, ALeakyBucketBoundsWhatIsAhead) {
  const Limit limit = per_minute(60, Algorithm::leaky_bucket);
  ASSERT_TRUE(spend(limit, 10));
  Claim paced = claim(limit, 1);
  paced.queue_max = 4;
  EXPECT_FALSE(hold(paced));
  EXPECT_EQ(paced.fits_at, kNoon + 6s);
  now = kNoon + 6s - 1us;
  EXPECT_FALSE(hold(paced));
  now += 1us;
  EXPECT_TRUE(hold(paced));
}

TEST_P(Conformance, AFixedWindowResetsAtItsEnd) {
  const Limit limit = per_minute(10, Algorithm::fixed_window);
  now += 50s;
  ASSERT_TRUE(spend(limit, 10));
  expect_fits_at(limit, 10, kNoon + 1min);
}

TEST_P(Conformance, ASlidingWindowFreesEachUseWithinOneSlot) {
  const Limit limit = per_minute(10, Algorithm::sliding_window);
  ASSERT_TRUE(spend(limit, 6));
  now += 30s;
  ASSERT_TRUE(spend(limit, 4));
  expect_fits_at(limit, 6, kNoon + 61s);
  expect_fits_at(limit, 4, kNoon + 91s);
}

TEST_P(Conformance, HoldsAllClaimsOrNone) {
  const Limit concurrent = limit_of(1, Unit::concurrent, "total");
  std::array claims{claim(concurrent, 1), claim(per_minute(10), 11)};
  claims[1].cell.id.owner = 2;
  EXPECT_FALSE(hold(claims));
  EXPECT_EQ(read(concurrent).held, 0);

  claims[1].amount = 10;
  EXPECT_TRUE(hold(claims));
  EXPECT_EQ(claims[1].reading.held, 10);
  EXPECT_FALSE(spend(concurrent, 1));
  counters->release(claims, now);
  counters->release(claims, now);
  EXPECT_EQ(read(concurrent).held, 0);
}

TEST_P(Conformance, AHoldDoesNotDrainSoGivingItBackMakesNoSecondBurst) {
  const Limit limit = per_minute(100);
  Claim held = claim(limit, 90);
  ASSERT_TRUE(hold(held));
  now += 1h;
  EXPECT_FALSE(spend(limit, 11));
  EXPECT_TRUE(spend(limit, 10));
  release(held);
  EXPECT_FALSE(spend(limit, 91));
  EXPECT_TRUE(spend(limit, 90));
}

TEST_P(Conformance, UseAboveTheHoldIsADebt) {
  const Limit limit = per_minute(60);
  Claim held = claim(limit, 10);
  ASSERT_TRUE(hold(held));
  settle(held, 120);
  expect_fits_at(limit, 1, kNoon + 61s);
}

TEST_P(Conformance, WhatIsSpentAtOnceIsNotGivenBack) {
  Claim request = claim(per_minute(60), 1);
  request.spent_at_once = true;
  ASSERT_TRUE(hold(request));
  release(request);
  EXPECT_EQ(read(per_minute(60)).level, 1);
  EXPECT_EQ(read(per_minute(60)).held, 0);
}

TEST_P(Conformance, ALooseAmountNeedsNineTenthsOfTheRoomFree) {
  std::array claims{claim(per_minute(1000), 100), claim(per_minute(1000), 1)};
  for (Claim& each : claims) each.needs_headroom = true;
  EXPECT_TRUE(hold(claims[0]));
  EXPECT_FALSE(hold(claims[1]));
}

TEST_P(Conformance, ARateThatDoesNotBindIsLeftOutAndAQuotaIsHeld) {
  const Limit daily = limit_of(10, Unit::tokens, "day");
  set_level(daily, 10);
  std::array claims{claim(per_minute(1), 5), claim(daily, 5)};
  for (Claim& each : claims) each.binding = false;
  EXPECT_TRUE(hold(claims));
  EXPECT_FALSE(claims[0].taken);
  EXPECT_EQ(read(per_minute(1)).held, 0);
  EXPECT_EQ(read(daily).held, 5);
}

TEST_P(Conformance, AQuotaIsUnknownUntilSetAndAgainInEachWindowAndEdition) {
  const Limit daily = limit_of(10, Unit::tokens, "day");
  EXPECT_FALSE(spend(daily, 1));
  EXPECT_FALSE(last.reading.known);
  set_level(daily, 7);
  EXPECT_FALSE(spend(daily, 4));
  Claim held = claim(daily, 3);
  EXPECT_TRUE(hold(held));

  counters->forget_quotas();
  EXPECT_FALSE(read(daily).known);
  set_level(daily, 2, 1);
  EXPECT_FALSE(read(daily).known);
  set_level(daily, 2);
  EXPECT_EQ(read(daily).level, 2);
  EXPECT_EQ(read(daily).held, 3);
  now += 12h;
  EXPECT_FALSE(read(daily).known);
}

TEST_P(Conformance, HoldsAndChargesStayInTheWindowOfAdmission) {
  const Limit daily = limit_of(10, Unit::tokens, "day");
  set_level(daily, 0);
  Claim held = claim(daily, 10);
  ASSERT_TRUE(hold(held));
  now += 12h;
  set_level(daily, 0);

  EXPECT_EQ(read(daily).held_earlier, 10);
  EXPECT_TRUE(spend(daily, 4));
  settle(held, 10);
  EXPECT_EQ(read(daily).level, 4);
  EXPECT_EQ(read(daily).held_earlier, 0);
}

TEST_P(Conformance, ACheckpointKeepsLevelsAndNeitherHoldsNorIdleCells) {
  for (const Algorithm algorithm : kAlgorithms) {
    ++owner;
    const Limit limit = per_minute(100, algorithm);
    Claim held = claim(limit, 30);
    ASSERT_TRUE(spend(limit, 60) && hold(held));
    restart();
    EXPECT_EQ(read(limit).level, 60);
    EXPECT_EQ(read(limit).held, 0);
  }
  EXPECT_EQ(counters->checkpoint(now + 2min), "");
}

TEST_P(Conformance, ASlidingWindowNeverAdmitsPastItsLimitInAnyInterval) {
  const Limit limit = per_minute(100, Algorithm::sliding_window);
  Dice dice{1};
  std::vector<std::pair<Time, std::int64_t>> uses;
  std::vector<std::pair<std::size_t, Claim>> running;
  const auto used_within = [&](Micros age) {
    std::int64_t sum = 0;
    for (auto use = uses.rbegin(); use != uses.rend() && use->first >= now - age; ++use) {
      sum += use->second;
    }
    return sum;
  };
  for (int step = 0; step < 20'000; ++step) {
    now += dice.up_to(dice.one_in(20) ? 40s : 1s);
    Claim next = claim(limit, dice.between(1, 30));
    if (hold(next)) {
      running.emplace_back(uses.size(), next);
      uses.emplace_back(now, next.amount);
      ASSERT_LE(used_within(60s), 100);
    } else {
      ASSERT_GT(used_within(61s) + next.amount, 100);
    }
    if (running.empty() || dice.one_in(2)) continue;
    std::swap(dice.pick(running), running.back());
    auto& [use, held] = running.back();
    uses[use].second = dice.between(0, held.amount);
    settle(held, uses[use].second);
    running.pop_back();
  }
  EXPECT_GT(uses.size(), 3000);
}

TEST_P(Conformance, WaitingAsToldSucceedsAndAMomentLessDoesNot) {
  Dice dice{2};
  for (int round = 0; round < 200; ++round) {
    ++owner;
    const Limit limit = per_minute(dice.between(1, 100'000), dice.pick(kAlgorithms));
    for (int step = 0; step < 30; ++step) {
      now += dice.up_to(3s);
      const std::int64_t amount = dice.between(1, limit.limit);
      if (!spend(limit, amount)) expect_fits_at(limit, amount, Time{last.fits_at});
      if (dice.one_in(10)) restart();
    }
    ASSERT_FALSE(HasFailure()) << limit.text() << " by " << name_of(limit.algorithm);
  }
}

TEST_P(Conformance, ThreadsTogetherTakeExactlyTheLimit) {
  std::atomic<int> admitted = 0;
  const auto compete = [&] {
    TestLoop own_loop;
    for (int i = 0; i < 2000; ++i) {
      Claim one = claim(per_minute(5000), 1);
      if (!own_loop.run(counters->hold({&one, 1}, now))) continue;
      settle(one, 1);
      ++admitted;
    }
  };
  {
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) thread = std::jthread{compete};
  }
  EXPECT_EQ(admitted, 5000);
}

std::unique_ptr<Counters> in_memory(const std::string& /*name*/) {
  return std::make_unique<MemoryCounters>();
}
INSTANTIATE_TEST_SUITE_P(Memory, Conformance, testing::Values(in_memory));

std::unique_ptr<Counters> in_redis(const std::string& name) {
  return TestRedis::shared().node(name);
}
INSTANTIATE_TEST_SUITE_P(Redis, Conformance, testing::Values(in_redis));

}  // namespace
}  // namespace weir::test
