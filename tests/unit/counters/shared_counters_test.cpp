#include <gtest/gtest.h>

#include "support/test_clock.h"
#include "support/test_limits.h"
#include "support/test_loop.h"
#include "support/test_redis.h"

namespace weir::test {
namespace {

class TwoNodes : public testing::Test {
 protected:
  static Claim claim(const Limit& limit, std::int64_t amount = 0) {
    return {.cell = cell_for(limit, 1, {}, kNoon), .capacity = limit.limit, .amount = amount};
  }
  static Reading read(SharedCounters& node, const Limit& limit) {
    Claim one = claim(limit);
    node.peek({&one, 1}, kNoon);
    return one.reading;
  }
  void learn_daily() {
    Claim one = claim(daily);
    first->peek({&one, 1}, kNoon);
    first->set_level(one, {}, 0, kNoon);
  }
  // Entries after `before` charged this much each to the rate and the quota.
  void book(SharedCounters& node, std::int64_t before, std::int64_t after) {
    std::array claims{claim(rate), claim(daily)};
    for (Claim& each : claims) each.charge = after - before;
    const SharedCounters::Settlement settlement{claims, kNoon};
    node.book({&settlement, 1}, before, after, kNoon, [&](std::int64_t counted) {
      recounts.push_back(counted);
      Claim missed = claim(rate);
      missed.charge = std::max<std::int64_t>(before - counted, 0);
      return std::vector<SharedCounters::PastUse>{{missed, kNoon}};
    });
  }
  [[nodiscard]] std::string key() const { return "weir:" + name + ":{3}"; }

  TestLoop loop;
  TestRedis& redis = TestRedis::shared();
  std::string name = TestRedis::new_name();
  std::unique_ptr<SharedCounters> first = redis.node(name);
  std::unique_ptr<SharedCounters> second = redis.node(name);
  Limit rate = limit_of(100, Unit::tokens, "minute");
  Limit daily = limit_of(100, Unit::tokens, "day");
  std::vector<std::int64_t> recounts;
};

TEST_F(TwoNodes, SeeEachOthersHoldsUntilOneLeaves) {
  Claim held = claim(rate, 60);
  ASSERT_TRUE(loop.run(first->hold({&held, 1}, kNoon)));
  Claim late = claim(rate, 41);
  EXPECT_FALSE(loop.run(second->hold({&late, 1}, kNoon)));
  first.reset();
  EXPECT_TRUE(loop.run(second->hold({&late, 1}, kNoon)));
}

TEST_F(TwoNodes, KeepLevelsWhileTheirBooksFollowOn) {
  learn_daily();
  book(*first, 0, 3);
  book(*second, 3, 5);
  EXPECT_TRUE(read(*first, daily).known);
  EXPECT_EQ(read(*first, daily).level, 5);
  EXPECT_TRUE(recounts.empty());
}

TEST_F(TwoNodes, RecountWhatRedisMissedOnce) {
  learn_daily();
  book(*first, 0, 3);
  book(*second, 10, 11);
  book(*first, 11, 12);
  EXPECT_EQ(recounts, std::vector<std::int64_t>{3});
  EXPECT_EQ(read(*first, rate).level, 12);
  EXPECT_FALSE(read(*first, daily).known);
}

TEST_F(TwoNodes, ForgetQuotasThatWereChargedForACommitThatNeverCame) {
  learn_daily();
  book(*first, 0, 3);
  book(*second, 0, 1);
  EXPECT_EQ(recounts, std::vector<std::int64_t>{3});
  EXPECT_FALSE(read(*first, daily).known);
}

TEST_F(TwoNodes, KeepAQuotasHoldUntilItsChargeIsCommitted) {
  learn_daily();
  Claim call = claim(daily, 60);
  ASSERT_TRUE(loop.run(first->hold({&call, 1}, kNoon)));
  call.charge = 50;
  const SharedCounters::Settlement settlement{{&call, 1}, kNoon};
  first->book({&settlement, 1}, 0, 1, kNoon, nullptr);
  EXPECT_EQ(call.reading.held, 0);
  EXPECT_EQ(read(*first, daily).held, 0);
  EXPECT_EQ(read(*second, daily).held, 60);
  first->end_lingering(kNoon);
  EXPECT_EQ(read(*second, daily).held, 0);
  EXPECT_EQ(read(*second, daily).level, 50);
}

TEST_F(TwoNodes, IgnoreALevelThatWasReadBeforeAnothersCommit) {
  book(*second, 0, 3);
  learn_daily();
  EXPECT_FALSE(read(*second, daily).known);
}

TEST_F(TwoNodes, IgnoreALevelThatWasReadBeforeLevelsWereForgotten) {
  Claim one = claim(daily);
  first->peek({&one, 1}, kNoon);
  second->forget_quotas();
  read(*second, rate);
  first->set_level(one, {}, 0, kNoon);
  EXPECT_FALSE(read(*second, daily).known);
}

// A third node, as a Redis user that can be shut out.
class OneCutOff : public TwoNodes {
 protected:
  OneCutOff() {
    let_in();
    redis::Settings settings = redis.settings;
    settings.username = settings.password = name;
    settings.timeout = 600ms;
    third = SharedCounters::open(settings, name).value();
    book(*third, 0, 0);
    learn_daily();
  }
  void let_in() const {
    ASSERT_EQ(redis.ask({"ACL", "SETUSER", name, "on", ">" + name, "+@all", "~*"}), "OK");
  }
  void shut_out() const {
    ASSERT_EQ(redis.ask({"ACL", "DELUSER", name}), "1");
    while (third->state() != SharedCounters::State::away) std::this_thread::sleep_for(5ms);
  }

  std::unique_ptr<SharedCounters> third;
};

TEST_F(OneCutOff, LeavesNoRoomAsItReturnsForWhatItChargedMeanwhile) {
  Claim all = claim(daily, 100);
  ASSERT_TRUE(loop.run(third->hold({&all, 1}, kNoon)));
  shut_out();
  all.charge = 100;
  const SharedCounters::Settlement settlement{{&all, 1}, kNoon};
  third->book({&settlement, 1}, 0, 1, kNoon, nullptr);
  third->end_lingering(kNoon);
  let_in();
  while (!third->needs_check()) std::this_thread::sleep_for(5ms);
  while (read(*second, daily).held > 0) std::this_thread::sleep_for(5ms);
  Claim more = claim(daily, 1);
  EXPECT_FALSE(loop.run(second->hold({&more, 1}, kNoon)));
}

TEST_F(OneCutOff, MarksWhatItDecidesAlone) {
  Claim one = claim(rate, 1);
  ASSERT_TRUE(loop.run(third->hold({&one, 1}, kNoon)));
  EXPECT_FALSE(one.is_blind);
  shut_out();
  ASSERT_TRUE(loop.run(third->hold({&one, 1}, kNoon)));
  EXPECT_TRUE(one.is_blind);
}

TEST_F(TwoNodes, ForgetQuotasWhileTheirConfigsDiffer) {
  first->tidy(1, kNoon);
  learn_daily();
  book(*second, 0, 1);
  second->tidy(0, kNoon);
  read(*second, rate);  // The sweep ends its batch.
  EXPECT_FALSE(read(*second, daily).known);
}

TEST_F(TwoNodes, SweepIdleCellsAndNoOthers) {
  const Limit slots = limit_of(1, Unit::concurrent, "total");
  Claim held = claim(slots, 1);
  ASSERT_TRUE(loop.run(first->hold({&held, 1}, kNoon)));
  learn_daily();
  book(*first, 0, 50);
  const auto fields_after_sweep_at = [&](Time time) {
    first->tidy(0, time);
    read(*first, slots);
    return std::stoi(redis.ask({"HLEN", key()}));
  };
  const int fields = fields_after_sweep_at(kNoon);
  EXPECT_EQ(fields_after_sweep_at(kNoon + 1min), fields - 1);
  EXPECT_EQ(fields_after_sweep_at(kNoon + 7h), fields - 2);
  EXPECT_EQ(read(*second, slots).held, 1);
}

}  // namespace
}  // namespace weir::test
