#include "limits/limit.h"

#include <gtest/gtest.h>

namespace weir {
namespace {

Limit limit_of(Unit unit, std::string_view per, std::int64_t amount) {
  return Limit::make(unit, Period::parse(per).value(), amount);
}

TEST(Pattern, StarStandsForAnyText) {
  for (const char* pattern : {"gpt-4o", "*", "gpt-*", "*4o", "g*-*o", "gpt-4o*", "**"}) {
    EXPECT_TRUE(matches_pattern(pattern, "gpt-4o")) << pattern;
  }
  for (const char* pattern : {"", "gpt", "gpt-4o-*", "*4", "gpt-4*4o", "*o*o", "GPT-*"}) {
    EXPECT_FALSE(matches_pattern(pattern, "gpt-4o")) << pattern;
  }
}

TEST(Limit, IsAQuotaFromAnHourUp) {
  EXPECT_FALSE(limit_of(Unit::tokens, "59m", 1).is_quota());
  EXPECT_EQ(limit_of(Unit::tokens, "59m", 1).algorithm, Algorithm::token_bucket);
  EXPECT_EQ(limit_of(Unit::tokens, "hour", 1).algorithm, Algorithm::fixed_window);
  EXPECT_TRUE(limit_of(Unit::usd, "total", 1).is_quota());
  EXPECT_FALSE(limit_of(Unit::concurrent, "total", 1).is_quota());
}

TEST(Limit, SubjectIsUnitPeriodModelsAndMode) {
  const Limit daily = limit_of(Unit::tokens, "day", 10);
  Limit other = limit_of(Unit::tokens, "24h", 99);
  other.algorithm = Algorithm::sliding_window;
  EXPECT_TRUE(daily.same_subject(other));
  other.mode = Mode::shadow;
  EXPECT_FALSE(daily.same_subject(other));
  other = daily;
  other.models = {"gpt-*"};
  EXPECT_FALSE(daily.same_subject(other));
  EXPECT_TRUE(other.covers("gpt-4o"));
  EXPECT_FALSE(other.covers("demo"));
  EXPECT_TRUE(daily.covers("demo"));
}

TEST(Limit, ReadsAsWords) {
  EXPECT_EQ(limit_of(Unit::requests, "minute", 60).text(), "60 requests per minute");
  EXPECT_EQ(limit_of(Unit::input_tokens, "5h", 1).text(), "1 input token per 5h");
  EXPECT_EQ(limit_of(Unit::usd, "total", kDollar / 4).text(), "$0.25 in total");
  Limit slots = limit_of(Unit::concurrent, "total", 8);
  slots.models = {"a", "b"};
  EXPECT_EQ(slots.text(), "8 concurrent requests for a, b");
}

TEST(Grant, ExtendsWindowedQuotasOfItsUnit) {
  Grant grant{.unit = Unit::tokens};
  Limit daily = limit_of(Unit::tokens, "day", 10);
  EXPECT_TRUE(grant.extends(daily));
  EXPECT_FALSE(grant.extends(limit_of(Unit::tokens, "minute", 10)));
  EXPECT_FALSE(grant.extends(limit_of(Unit::usd, "day", 10)));
  grant.per = daily.per;
  EXPECT_TRUE(grant.extends(daily));
  EXPECT_FALSE(grant.extends(limit_of(Unit::tokens, "month", 10)));
  daily.models = {"a"};
  EXPECT_FALSE(grant.extends(daily));
}

}  // namespace
}  // namespace weir
