#include <gmock/gmock.h>

#include "quota/rig.h"

namespace weir::test {
namespace {

using testing::HasSubstr;

Limit in_each_session(Limit limit) {
  limit.per_session = true;
  return limit;
}

Limit active_sessions(std::int64_t count) {
  Limit limit = Limit::make(Unit::concurrent, {}, count);
  limit.counts_sessions = true;
  return limit;
}

class SessionsTest : public testing::Test, public Rig {
 protected:
  Result<> use(const std::string& key, const std::string& session, std::int64_t tokens) {
    const auto running = call(key, tokens - 1, 1, session);
    const Result<> admitted = admit(*running);
    return admitted ? settle(*running, 1) : admitted;
  }
  std::int64_t used(const std::string& key, const std::string& session, std::size_t limit = 0) {
    return standings(key, session).at(limit).used;
  }
  void settle_in(const std::string& key, const std::string& id, const std::string& session,
                 std::int64_t input, std::int64_t cached = 0) {
    Meter::Settlement one = settlement(key, id, input, 0);
    one.entry.session = session;
    one.entry.usage.cached = cached;
    ASSERT_TRUE(loop.run(meter->settle({&one, 1})));
    ASSERT_TRUE(one.result);
  }

  const Limit daily = limit_of(100, Unit::tokens, "day");
};

TEST_F(SessionsTest, EveryAlgorithmLimitsEachSessionAloneAndAcrossRestarts) {
  for (const char* per : {"minute", "day"}) {
    for (const Algorithm algorithm : {Algorithm::token_bucket, Algorithm::leaky_bucket,
                                      Algorithm::sliding_window, Algorithm::fixed_window}) {
      const Limit limit = in_each_session(limit_of(100, Unit::tokens, per, algorithm));
      SCOPED_TRACE(limit.text() + " by " + std::string{name_of(algorithm)});
      const std::string key = make_key({limit});
      ASSERT_TRUE(use(key, "a", 100));
      restart();
      EXPECT_THAT(use(key, "a", 50).error().message, HasSubstr(R"(session "a")"));
      EXPECT_TRUE(use(key, "", 100));
      EXPECT_THAT(use(key, "", 50).error().message, HasSubstr("the unnamed session"));
      EXPECT_TRUE(use(make_key({limit}), "a", 100));
      ASSERT_TRUE(loop.run(ledger->roll_up()));
      restart();
      EXPECT_EQ(used(key, "a"), 100);
    }
  }
}

TEST_F(SessionsTest, ARefusalByOneLimitTakesNothingFromTheOthers) {
  const std::string key =
      make_key({active_sessions(3), in_each_session(daily), limit_of(150, Unit::tokens, "day")});
  ASSERT_TRUE(use(key, "a", 100));
  EXPECT_EQ(use(key, "b", 60).error().cause, Cause::quota_spent);
  EXPECT_EQ(standings(key, "b").at(0).remaining(), 2);
  EXPECT_EQ(standings(key, "b").at(1).remaining(), 100);
}

TEST_F(SessionsTest, OnlyUseUnderASessionQuotaIsSummedOrRefunded) {
  const std::string key = make_key({});
  settle_in(key, "before", "a", 30);
  ASSERT_TRUE(loop.run(ledger->roll_up()));
  restart();
  EXPECT_EQ(integer("SELECT count(*) FROM rollups"), 2);  // The gateway's and the key's.

  set_limits(key, {in_each_session(daily)});
  settle_in(key, "after", "a", 50);
  ASSERT_TRUE(release(key, "before"));
  EXPECT_EQ(used(key, "a"), 50);
  restart();
  EXPECT_EQ(used(key, "a"), 50);
}

TEST_F(SessionsTest, ASettleThatNamesAnotherSessionMovesTheCharge) {
  const std::string key = make_key({in_each_session(daily), limit_of(9, Unit::requests, "minute")});
  ASSERT_TRUE(reserve(key, "r", 10, 10));
  settle_in(key, "r", "a", 10);
  EXPECT_EQ(standings(key).at(0).remaining(), 100);
  EXPECT_EQ(used(key, "a"), 10);
  EXPECT_EQ(used(key, "a", 1), 1);
}

TEST_F(SessionsTest, ANewSessionWaitsExactlyUntilAnotherLapses) {
  const std::string key = make_key({active_sessions(2)});
  ASSERT_TRUE(use(key, "a", 2));
  clock.advance(1min);
  ASSERT_TRUE(loop.run(ledger->roll_up()));  // So "a" comes from the checkpoint, "b" from the tail.
  ASSERT_TRUE(use(key, "b", 2));
  restart();

  const Error refusal = use(key, "c", 2).error();
  EXPECT_EQ(refusal.cause, Cause::rate_limited);
  EXPECT_EQ(refusal.retry_after, kSessionLingers - 1min);
  clock.advance(refusal.retry_after - 1us);
  EXPECT_TRUE(use(key, "b", 2));
  EXPECT_FALSE(use(key, "c", 2));
  clock.advance(1us);
  EXPECT_TRUE(use(key, "c", 2));
}

TEST_F(SessionsTest, ARunningCallKeepsItsSessionActiveAndAnAbandonedOneDoesNot) {
  const std::string key = make_key({active_sessions(1)});
  auto running = call(key, 1, 1, "a");
  ASSERT_TRUE(admit(*running));
  clock.advance(1h);
  EXPECT_EQ(use(key, "b", 2).error().retry_after, kSessionLingers);
  running.reset();
  EXPECT_TRUE(use(key, "b", 2));
}

TEST_F(SessionsTest, ReadingOneOffSessionsDropsIdleCounters) {
  MemoryCounters cells;
  const Limit limit = in_each_session(daily);
  const auto claim_of = [&](OwnerId session) {
    return Claim{.cell = cell_for(limit, session, {}, clock.now())};
  };
  Claim first = claim_of(1);
  cells.set_level(first, {}, 0, clock.now());
  clock.advance(1min);
  cells.peek({&first, 1}, clock.now() - 1min);
  ASSERT_TRUE(first.reading.known);
  for (OwnerId session = 2; session < 10'000; ++session) {
    Claim claim = claim_of(session);
    cells.peek({&claim, 1}, clock.now());
  }
  cells.peek({&first, 1}, clock.now());
  EXPECT_FALSE(first.reading.known);
}

// The user weighs cached tokens at a third, and its key, with a quota of its own, does not.
TEST_F(SessionsTest, DiscountsAddUpAlikeInCountersAndLedger) {
  const Limit roomy = limit_of(1'000'000, Unit::tokens, "day");
  Plan& plan = config.plans["p"];
  plan = {.name = "p", .limits = {limit_of(500, Unit::tokens, "day"), in_each_session(roomy)}};
  plan.controls.cached_token_permille = 333;
  reconfigure();
  make_user("u", "p");
  grant(Scope::user, "u", 1'000'000, clock.now() + 1min);
  const std::string key = make_key({roomy}, "u");

  struct Charge {
    std::string session;
    std::int64_t input = 0;
    std::int64_t weighed = 0;
  };
  std::vector<Charge> charges;
  Dice dice{1};
  for (int step = 0; step < 200 && !HasFailure(); ++step) {
    const std::string session = std::to_string(dice.between(1, 3));
    const std::int64_t input = dice.between(1, 100);
    const std::int64_t cached = dice.between(0, input);
    settle_in(key, std::to_string(step), session, input, cached);
    charges.push_back({session, input, input - cached + (cached * 333 + 999) / 1000});
    if (dice.one_in(4)) {
      const std::int64_t refunded = dice.between(0, step);
      ASSERT_TRUE(release(key, std::to_string(refunded)));
      charges[refunded] = {};
    }
    if (dice.one_in(10)) loop.run(ledger->roll_up()).value();
    if (dice.one_in(20)) restart();

    std::vector<std::int64_t> expected(3);
    for (const Charge& charge : charges) {
      expected[0] += charge.weighed;
      expected[1] += charge.session == session ? charge.weighed : 0;
      expected[2] += charge.input;
    }
    std::vector<std::int64_t> actual;
    for (const Standing& standing : standings(key, session)) actual.push_back(standing.used);
    EXPECT_EQ(actual, expected) << "at step " << step;
  }

  // The grant paid for all of it, at the weight, and extends no session's quota.
  EXPECT_EQ(standings(key).at(1).granted, 0);
  clock.advance(1min);
  EXPECT_EQ(standings(key).at(0).remaining(), 500);
}

}  // namespace
}  // namespace weir::test
