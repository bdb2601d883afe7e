#include <gmock/gmock.h>

#include <thread>

#include "quota/rig.h"
#include "quota/verdict.h"

namespace weir::test {
namespace {

using testing::ElementsAre;

class QuotaTest : public testing::Test, public Rig {
 protected:
  std::string daily_key(std::int64_t tokens) {
    return make_key({limit_of(tokens, Unit::tokens, "day")});
  }
  std::unique_ptr<Call> held(const std::string& key, std::int64_t tokens) {
    auto running = call(key, tokens - 1, 1);
    EXPECT_TRUE(admit(*running));
    return running;
  }
  Result<> spend(const std::string& key, std::int64_t tokens) {
    const auto once = call(key, tokens - 1, 1);
    const Result<> admitted = admit(*once);
    return admitted ? settle(*once, 1) : admitted;
  }
  Standing standing(const std::string& key) { return standings(key).at(0); }
};

TEST_F(QuotaTest, ACallInLineIsAdmittedWhenTheHoldAheadEnds) {
  const std::string key = daily_key(1000);
  const auto first = call(key, 10, 900);
  const auto second = call(key, 10, 900);
  second->hold_wait = 30s;
  ASSERT_TRUE(admit(*first));
  const auto waiting = loop.start(quota->admit(second->hold, *second));
  loop.pass(29s);
  EXPECT_FALSE(*waiting);

  ASSERT_TRUE(settle(*first, 10));

  EXPECT_TRUE(loop.finish(waiting));
  EXPECT_EQ(second->hold.lowered_cap, std::nullopt);
}

TEST_F(QuotaTest, ALineEndsInARetryableRefusalOrWhenTheCallerLeaves) {
  const std::string key = daily_key(1000);
  const auto first = held(key, 1000);
  const std::array calls{call(key, 1, 1), call(key, 1, 1)};
  for (const auto& each : calls) each->hold_wait = 30s;
  const auto leaving = loop.start(quota->admit(calls[0]->hold, *calls[0]));
  const auto patient = loop.start(quota->admit(calls[1]->hold, *calls[1]));

  calls[0]->left = true;
  calls[0]->wakeup.wake();
  EXPECT_EQ(loop.finish(leaving).error().cause, Cause::caller_left);
  loop.pass(30s);
  EXPECT_EQ(loop.finish(patient).error().cause, Cause::rate_limited);
  EXPECT_EQ(standing(key).held, 1000);
}

TEST_F(QuotaTest, InputIsCountedOnlyWhenRoomIsShort) {
  const std::string key = daily_key(10'000);
  const std::array calls{call(key, 200, 200), call(key, 200, 200)};
  for (const auto& each : calls) ASSERT_TRUE(admit(*each));
  EXPECT_EQ(calls[0]->demand.input, std::nullopt);
  EXPECT_EQ(calls[1]->demand.input, 200);
  EXPECT_EQ(standing(key).held, 1400);
}

TEST_F(QuotaTest, ALeakyBucketSpacesCallsAndRefusesALongWait) {
  const std::string key =
      make_key({limit_of(60, Unit::requests, "minute", Algorithm::leaky_bucket)});
  for (const Micros delay : {0s, 1s, 2s}) {
    const auto next = call(key, 1, 1);
    next->pacing_wait = 2s;
    ASSERT_TRUE(admit(*next));
    EXPECT_EQ(pacing_delay(next->hold.claims, clock.now()), delay);
  }
  const auto last = call(key, 1, 1);
  last->pacing_wait = 2s;
  EXPECT_EQ(admit(*last).error().retry_after, 1s);
}

TEST_F(QuotaTest, WaitingAsToldSucceedsForRatesAndQuotasOfEveryAlgorithm) {
  Dice dice{3};
  for (const char* per : {"minute", "5h"}) {
    for (const Algorithm algorithm : {Algorithm::token_bucket, Algorithm::leaky_bucket,
                                      Algorithm::sliding_window, Algorithm::fixed_window}) {
      const std::string key = make_key(
          {limit_of(1000, Unit::tokens, per, algorithm), limit_of(3, Unit::requests, "10s")});
      int refusals = 0;
      for (int step = 0; step < 40; ++step) {
        clock.advance(dice.up_to(2s));
        const std::int64_t tokens = dice.between(2, 1000);
        const Result<> first = spend(key, tokens);
        if (first) continue;
        ++refusals;
        clock.advance(first.error().retry_after);
        const Result<> second = spend(key, tokens);
        ASSERT_TRUE(second) << first.error().message << "\n" << second.error().message;
      }
      EXPECT_GT(refusals, 5);
    }
  }
}

TEST_F(QuotaTest, ABucketKeptSaturatedIsNotFreshAfterARestart) {
  for (const char* per : {"minute", "hour"}) {
    const std::string key = make_key({limit_of(600, Unit::tokens, per, Algorithm::token_bucket)});
    const Micros tenth = Period::parse(per).value().length() / 10;
    ASSERT_TRUE(spend(key, 600));
    for (int step = 1; step <= 50; ++step) {
      clock.advance(tenth);
      ASSERT_TRUE(spend(key, 60));
      if (step == 40) loop.run(ledger->roll_up());
    }
    restart();
    EXPECT_FALSE(spend(key, 2)) << per;
    clock.advance(15 * tenth);
    EXPECT_TRUE(spend(key, 600)) << per;
  }
}

TEST_F(QuotaTest, ACallRunningOverMidnightKeepsItsShareOfAGrant) {
  const std::string key = daily_key(100);
  grant(Scope::key, key, 50, kNoon + 100h);
  const auto overnight = held(key, 150);
  clock.advance(12h);

  EXPECT_EQ(spend(key, 101).error().cause, Cause::rate_limited);
  ASSERT_TRUE(settle(*overnight, 1));
  EXPECT_EQ(spend(key, 101).error().cause, Cause::quota_spent);
  EXPECT_TRUE(spend(key, 100));
}

TEST_F(QuotaTest, AGrantThatBeginsDuringACallIsSpentOnce) {
  const std::string key = daily_key(100);
  const auto early = held(key, 100);
  clock.advance(1s);
  grant(Scope::key, key, 100, kNoon + 100h);
  ASSERT_TRUE(spend(key, 100));
  ASSERT_TRUE(settle(*early, 1));

  clock.advance(24h);
  EXPECT_EQ(standing(key).granted, 0);
}

TEST_F(QuotaTest, ASoftRateRunsUpNoDebtEvenAcrossAnEdit) {
  const Limit soft = limit_of(100, Unit::tokens, "minute", {}, Mode::soft);
  const std::string key = make_key({soft});
  ASSERT_TRUE(spend(key, 100));
  const auto past = held(key, 50);
  EXPECT_TRUE(past->hold.past_soft_limit);
  set_limits(key, {soft, limit_of(9, Unit::requests, "day")});
  ASSERT_TRUE(settle(*past, 1));
  EXPECT_EQ(standing(key).used, 100);
}

TEST_F(QuotaTest, AWithdrawnCallSpendsNoRequest) {
  const std::string key = make_key({limit_of(1, Unit::requests, "minute")});
  quota->bookkeeper().withdraw(held(key, 2)->hold);
  EXPECT_TRUE(spend(key, 2));
  EXPECT_FALSE(spend(key, 2));
}

TEST_F(QuotaTest, AProviderErrorSpendsTheRequestsRateAndNotTheQuota) {
  const std::string key =
      make_key({limit_of(9, Unit::requests, "minute"), limit_of(9, Unit::requests, "day")});
  const auto failed = held(key, 2);
  Entry entry = failed->entry(0);
  entry.outcome = Outcome::provider_error;
  entry.requests = 0;
  ASSERT_TRUE(loop.run(quota->settle(failed->hold, entry, failed->demand)));
  EXPECT_EQ(standings(key).at(0).used, 1);
  EXPECT_EQ(standings(key).at(1).used, 0);
}

TEST_F(QuotaTest, OnlyAQuotaThatIsNearlySpentIsReportedExhausted) {
  const std::string key = daily_key(1000);
  ASSERT_TRUE(spend(key, 20));
  ASSERT_FALSE(spend(key, 5000));
  ASSERT_TRUE(spend(key, 975));
  ASSERT_FALSE(spend(key, 10));
  ASSERT_FALSE(spend(key, 10));
  EXPECT_THAT(news.heard, ElementsAre("2%", "99%", "exhausted at 995"));
}

TEST_F(QuotaTest, NothingIsAdmittedWhileChargesCannotBeRecorded) {
  const std::string key = daily_key(1000);
  const auto lost = held(key, 1000);
  const auto next = call(key, 1, 1);
  next->hold_wait = 30s;
  const auto waiting = loop.start(quota->admit(next->hold, *next));
  faults.fail_after(0);
  ASSERT_FALSE(loop.run(flush(*store)));
  ASSERT_FALSE(settle(*lost, 1));
  EXPECT_EQ(loop.finish(waiting).error().cause, Cause::storage_unavailable);

  faults.mend();
  ASSERT_TRUE(loop.run(flush(*store)));
  EXPECT_EQ(standing(key).remaining(), 1000);
}

TEST_F(QuotaTest, WorkersRacingWithEditsFillAQuotaExactly) {
  const std::vector limits{limit_of(20'000, Unit::tokens, "day")};
  const std::string key = make_key(limits);
  grant(Scope::key, key, 5000, kNoon + 100h);
  std::atomic<std::int64_t> served = 0;
  const auto work = [&] {
    TestLoop worker;
    while (true) {
      const auto next = call(key, 10, 3000);
      const Result<> admitted = worker.run(quota->admit(next->hold, *next));
      if (!admitted && admitted.error().cause != Cause::rate_limited) return;
      if (!admitted) continue;
      Entry entry = next->entry(std::min<std::int64_t>(40, next->hold.lowered_cap.value_or(40)));
      EXPECT_TRUE(worker.run(quota->settle(next->hold, entry, next->demand)));
      served += entry.usage.input + entry.usage.output;
    }
  };
  {
    std::array<std::jthread, 4> workers;
    for (std::jthread& worker : workers) worker = std::jthread{work};
    for (int edit = 0; edit < 30; ++edit) {
      set_limits(key, {limits[0], limit_of(9000 + edit, Unit::requests, "day")});
      loop.run(ledger->roll_up());
    }
  }
  EXPECT_EQ(served, 25'000);
  EXPECT_EQ(standing(key).used, 25'000);
  EXPECT_EQ(standing(key).held, 0);
}

}  // namespace
}  // namespace weir::test
