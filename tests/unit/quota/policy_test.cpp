// The table of rates and quotas in docs/limits.md, cell by cell, with no store behind it.
#include <gmock/gmock.h>

#include "quota/claims.h"
#include "quota/grant_split.h"
#include "quota/recent_outputs.h"
#include "quota/verdict.h"
#include "support/test_clock.h"
#include "support/test_limits.h"

namespace weir::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

constexpr PriceCeiling kPrice{.input = 1'000'000'000, .output = 5'000'000'000};  // 1 and 5 nano.

Demand call(std::int64_t input, std::optional<std::int64_t> cap = {}, std::int64_t choices = 1) {
  return {
      .input_bound = 4 * input, .input = input, .cap = cap, .choices = choices, .price = kPrice};
}

Parties key_with(std::vector<Limit> limits, std::vector<Grant> grants = {}) {
  Terms terms{.limits = std::move(limits), .grants = std::move(grants)};
  return {.all = {Party{Scope::key, 1, std::make_shared<Terms>(std::move(terms))}}};
}

// A call before limits whose cells read as given, sized as Quota sizes it.
struct Attempt {
  Attempt(std::vector<Limit> limits, const Demand& asked, std::vector<Reading> readings = {})
      : parties{key_with(std::move(limits))}, demand{asked} {
    size_claims(claims, demand, std::nullopt);
    for (std::size_t i = 0; i < readings.size(); ++i) claims[i].reading = readings[i];
    resize_to_afford(claims, demand, lowered_cap);
    for (Claim& claim : claims) {
      const bool drains = claim.cell.kind == Cell::Kind::draining;
      claim.fits_at = drains ? kNoon + claim.cell.time_to_drain(claim.excess()) : claim.cell.until;
    }
  }
  [[nodiscard]] std::int64_t held() const { return claims[0].amount; }
  [[nodiscard]] Verdict verdict() const { return judge(claims, parties, demand, kNoon); }

  Parties parties;
  Demand demand;
  Claims claims = claims_for(parties, "m", kNoon);
  std::optional<std::int64_t> lowered_cap;
};

Limit rate(std::int64_t amount, Unit unit = Unit::tokens) {
  return limit_of(amount, unit, "minute");
}
Limit quota(std::int64_t amount, Unit unit = Unit::tokens) { return limit_of(amount, unit, "day"); }

TEST(Rate, HoldsTheLikelyOutput) {
  const auto held = [](std::int64_t limit, Demand demand, std::int64_t usual) {
    demand.usual_output = usual;
    return Attempt{{rate(limit, Unit::output_tokens)}, demand}.held();
  };
  EXPECT_EQ(held(100'000, call(10, 4095), 9000), 4095);
  EXPECT_EQ(held(100'000, call(10, 4097), 0), 4096);
  EXPECT_EQ(held(100'000, call(10, 32'000), 9000), 9000);
  EXPECT_EQ(held(100'000, call(10, 8000), 9000), 8000);
  EXPECT_EQ(held(100'000, call(10), 0), 4096);
  EXPECT_EQ(held(10'000, call(10), 0), 1000);
  EXPECT_EQ(held(10'000, call(10), 3000), 3000);
  EXPECT_EQ(held(100'000, call(10, 1000, 3), 0), 3000);
}

TEST(Rate, ACallThatCanNeverFitWithItsOutputTakesTheWholeBucket) {
  const Attempt attempt{{rate(1000)}, call(1000, 2000)};
  EXPECT_EQ(attempt.held(), 1000);
  EXPECT_EQ(attempt.lowered_cap, std::nullopt);
}

TEST(Rate, InputAboveTheBucketIsRefusedForGood) {
  const Error refusal = Attempt{{rate(1000)}, call(1001, 1)}.verdict().refusal;
  EXPECT_EQ(refusal.cause, Cause::never_fits);
  EXPECT_EQ(refusal.retry_after, 0us);
}

TEST(Rate, OtherCallsHoldsGiveAShortWaitAndUseALongOne) {
  const Verdict holds = Attempt{{rate(60)}, call(20, 10), {{.held = 60}}}.verdict();
  EXPECT_EQ(holds.refusal.cause, Cause::rate_limited);
  EXPECT_EQ(holds.refusal.retry_after, 1s);
  EXPECT_FALSE(holds.may_wait);
  EXPECT_EQ((Attempt{{rate(60)}, call(20, 10), {{.level = 90}}}.verdict().refusal.retry_after),
            60s);
}

TEST(Rate, TheLimitThatTakesLongestIsNamed) {
  const Attempt attempt{
      {rate(60, Unit::requests), rate(60)}, call(20, 10), {{.level = 60}, {.level = 60}}};
  EXPECT_THAT(attempt.verdict().refusal.message, testing::HasSubstr("60 tokens per minute"));
  EXPECT_EQ(attempt.verdict().refusal.retry_after, 30s);
}

TEST(QuotaPolicy, HoldsTheWorstCaseInEachUnit) {
  const auto held = [](Unit unit, const Demand& demand) {
    return Attempt{{quota(kAmountMax, unit)}, demand}.held();
  };
  EXPECT_EQ(held(Unit::requests, call(10, 100, 3)), 1);
  EXPECT_EQ(held(Unit::input_tokens, call(10, 100, 3)), 10);
  EXPECT_EQ(held(Unit::output_tokens, call(10, 100, 3)), 300);
  EXPECT_EQ(held(Unit::usd, call(10, 100, 3)), 1510);
  Demand uncapped = call(10);
  EXPECT_EQ(held(Unit::tokens, uncapped), 10 + 32'768);
  uncapped.model_max_output = 2000;
  EXPECT_EQ(held(Unit::tokens, uncapped), 2010);
  uncapped.context = 2000;
  EXPECT_EQ(held(Unit::tokens, uncapped), 2000);
}

TEST(QuotaPolicy, LowersTheCapToWhatEveryHardQuotaAffords) {
  const auto cap = [](std::vector<Limit> limits, const Demand& demand) {
    return Attempt{std::move(limits), demand, {{.level = 100}}}.lowered_cap;
  };
  EXPECT_EQ(cap({quota(1100)}, call(10, 990)), std::nullopt);
  EXPECT_EQ(cap({quota(1100)}, call(10, 991)), 990);
  EXPECT_EQ(cap({quota(1100)}, call(10)), 990);
  EXPECT_EQ(cap({quota(1100)}, call(10, {}, 4)), 247);
  EXPECT_EQ(cap({quota(1100), quota(514, Unit::usd)}, call(10)), 100);
  EXPECT_EQ(cap({limit_of(1100, Unit::tokens, "day", {}, Mode::soft)}, call(10)), std::nullopt);
  Demand near_context = call(10, 5000);
  near_context.context = 500;
  EXPECT_EQ(cap({quota(1100)}, near_context), 490);
}

TEST(QuotaPolicy, RefusesOnlyBelowTheLeastCap) {
  Demand demand = call(10, 5000);
  demand.cap_min = 16;
  EXPECT_EQ((Attempt{{quota(100)}, demand, {{.level = 74}}}.lowered_cap), 16);
  const Verdict verdict = Attempt{{quota(100)}, demand, {{.level = 75}}}.verdict();
  EXPECT_EQ(verdict.refusal.cause, Cause::quota_spent);
  EXPECT_EQ(verdict.refusal.retry_after, 12h);
  EXPECT_FALSE(verdict.may_wait);
}

TEST(QuotaPolicy, TheWaitForASpentQuotaAllowsForRatesInDebt) {
  const Attempt attempt{{limit_of(100, Unit::tokens, "hour"), rate(60), quota(1000)},
                        call(10, 5000),
                        {{.level = 100}, {.level = 7200}, {.level = 100}}};
  EXPECT_EQ(attempt.verdict().refusal.cause, Cause::quota_spent);
  EXPECT_EQ(attempt.verdict().refusal.retry_after, 2h);
}

TEST(QuotaPolicy, OtherCallsHoldsMeanAWaitAndNeverALowerCap) {
  const Attempt attempt{{quota(1000)}, call(10, 900), {{.held = 1000}}};
  EXPECT_EQ(attempt.lowered_cap, std::nullopt);
  EXPECT_TRUE(attempt.verdict().may_wait);
  EXPECT_EQ(attempt.verdict().refusal.cause, Cause::rate_limited);
}

TEST(QuotaPolicy, AnEstimateIsUsedOnlyWhenTheByteCountNoLongerFits) {
  Demand demand = call(10, 1);
  demand.input_is_estimate = true;
  EXPECT_EQ((Attempt{{quota(100)}, demand, {{.level = 59}}}.held()), 41);
  EXPECT_EQ((Attempt{{quota(100)}, demand, {{.level = 60}}}.held()), 11);
}

TEST(QuotaPolicy, ASoftQuotaHoldsNoMoreThanItsSize) {
  const Limit soft = limit_of(1000, Unit::usd, "day", {}, Mode::soft);
  EXPECT_EQ((Attempt{{soft}, call(10, 1'000'000'000, 1024)}.held()), 1000);
}

TEST(RecentOutputs, GivesThe95thPercentileWhileRepliesRunLong) {
  RecentOutputs outputs;
  for (int i = 1; i <= 60; ++i) outputs.note(1, 5000 + i, 4096);
  EXPECT_EQ(outputs.usual(1), 5057);
  EXPECT_EQ(outputs.usual(2), 0);
  for (int i = 1; i <= 60; ++i) outputs.note(1, 100, 4096);
  EXPECT_EQ(outputs.usual(1), 0);
}

Grant grant(OwnerId id, std::int64_t amount, Micros lasts) {
  return {.id = id, .amount = amount, .starts = kNoon, .expires = kNoon + lasts};
}

auto payments(const Parties& parties, std::int64_t tokens, Time admitted = kNoon) {
  std::vector<std::pair<OwnerId, std::int64_t>> paid;
  const Claims claims = claims_for(parties, "m", admitted);
  for (const auto& [id, amount] :
       split_among_grants(claims, {.input = tokens}, admitted, admitted)) {
    paid.emplace_back(id, amount);
  }
  return paid;
}

TEST(GrantOrder, TheAllowanceThatExpiresSoonestIsSpentFirst) {
  const Parties key =
      key_with({quota(100)}, {grant(7, 10, 1h), grant(8, 20, 48h), grant(9, 30, 72h)});
  EXPECT_THAT(payments(key, 5), ElementsAre(Pair(7, 5)));
  EXPECT_THAT(payments(key, 110), ElementsAre(Pair(7, 10)));
  EXPECT_THAT(payments(key, 131), ElementsAre(Pair(7, 10), Pair(8, 20), Pair(9, 1)));
  EXPECT_THAT(payments(key, 999), ElementsAre(Pair(7, 10), Pair(8, 20), Pair(9, 30)));
}

TEST(GrantOrder, AGrantPaysOnlyForCallsAdmittedInItsTime) {
  const Parties key = key_with({quota(0)}, {grant(7, 10, 1h)});
  EXPECT_THAT(payments(key, 5, kNoon - 1us), IsEmpty());
  EXPECT_THAT(payments(key, 5, kNoon + 1h - 1us), ElementsAre(Pair(7, 5)));
  EXPECT_THAT(payments(key, 5, kNoon + 1h), IsEmpty());
}

TEST(GrantOrder, OnePaymentCoversEveryQuotaInItsUnit) {
  const Parties key =
      key_with({quota(100), limit_of(120, Unit::tokens, "month"), rate(1)}, {grant(7, 500, 2400h)});
  EXPECT_THAT(payments(key, 150), ElementsAre(Pair(7, 50)));
}

TEST(GrantOrder, AShadowQuotaSpendsNoGrant) {
  const Parties key = key_with({quota(100), limit_of(1, Unit::tokens, "day", {}, Mode::shadow)},
                               {grant(7, 500, 48h)});
  EXPECT_THAT(payments(key, 100), IsEmpty());
}

}  // namespace
}  // namespace weir::test
