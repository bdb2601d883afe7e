#include "limits/limit_json.h"

#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <random>

namespace weir {
namespace {

namespace json = boost::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// The limits in words, then the problems.
std::vector<std::string> outcome_of(std::string_view fields) {
  std::vector<Error> problems;
  std::vector<std::string> lines;
  for (const Limit& limit : read_limit_fields(json::parse(fields).as_object(), "", problems)) {
    lines.push_back(limit.text());
  }
  for (const Error& problem : problems) {
    EXPECT_THAT(problem.message, StartsWith(problem.param + " "));
    lines.push_back(problem.message);
  }
  return lines;
}

Result<std::int64_t> amount_of(std::string_view text, Unit unit) {
  return read_amount(json::parse(text), unit, "limit");
}

TEST(Amount, IsAWholeNumberThatADoubleHolds) {
  EXPECT_EQ(amount_of("60.0", Unit::tokens).value(), 60);
  EXPECT_EQ(amount_of("0", Unit::tokens).value(), 0);
  EXPECT_EQ(amount_of("9007199254740991", Unit::tokens).value(), kAmountMax);
  for (const char* text : {"-1", "0.5", "9007199254740992", "1e300", "\"60\"", "true", "[]"}) {
    EXPECT_FALSE(amount_of(text, Unit::tokens)) << text;
  }
}

TEST(Amount, DollarsAreExact) {
  EXPECT_EQ(amount_of("0.30000000000000004", Unit::usd).value(), 300'000'000);
  EXPECT_EQ(amount_of("9000000.1", Unit::usd).value(), 9'000'000'100'000'000);
  EXPECT_EQ(amount_of("1e-9", Unit::usd).value(), 1);
  for (const char* text : {"1e-10", "-0.01", "9007200", "1e300"}) {
    EXPECT_FALSE(amount_of(text, Unit::usd)) << text;
  }
}

TEST(Amount, DollarsSurviveBeingWrittenAndRead) {
  std::mt19937_64 random{3};
  for (int i = 0; i < 5000; ++i) {
    const auto amount = static_cast<Nanodollars>(random() % (1'000'000 * kDollar) >> (i % 40));
    ASSERT_EQ(amount_of(json::serialize(amount_json(amount, Unit::usd)), Unit::usd).value(),
              amount);
  }
}

TEST(Limits, RoundTrip) {
  std::vector<Error> problems;
  const auto limits = read_limits(json::parse(R"([
    {"unit": "requests", "per": "10s", "limit": 5, "burst": 9, "algorithm": "leaky_bucket"},
    {"unit": "usd", "per": "month", "limit": 0.07, "mode": "soft", "models": ["b", "a", "b"]},
    {"unit": "concurrent", "limit": 0}])"),
                                  "limits", problems);
  ASSERT_EQ(limits.size(), 3);
  EXPECT_EQ(limits[0].burst, 9);
  EXPECT_THAT(limits[1].models, ElementsAre("a", "b"));
  json::array written;
  for (const Limit& limit : limits) written.emplace_back(limit_json(limit));
  EXPECT_EQ(read_limits(written, "limits", problems), limits);
  EXPECT_TRUE(problems.empty());
}

TEST(Limits, MeaninglessOnesAreRefusedWithTheirCause) {
  for (const auto& [members, problem] : {
           std::pair{R"("unit": "concurrent", "per": "day")", "per does not apply"},
           {R"("unit": "concurrent", "algorithm": "fixed_window")", "algorithm does not apply"},
           {R"("unit": "usd", "per": "total", "algorithm": "token_bucket")",
            "algorithm must be fixed"},
           {R"("unit": "usd", "per": "day", "burst": 2)", "burst applies to token_bucket"},
           {R"("unit": "usd", "per": "second", "burst": 0)", "burst must be above 0"},
           {R"("unit": "usd")", "per is required"},
           {R"("unit": "token", "per": "day")", "did you mean tokens?"},
           {R"("unit": "usd", "per": "day", "mdoe": "soft")", "did you mean mode?"},
           {R"("unit": "usd", "per": "day", "models": [3])", "models[0] must be"},
       }) {
    EXPECT_THAT(outcome_of(std::string{R"({"limits": [{"limit": 1, )"} + members + "}]}"),
                ElementsAre(testing::AllOf(StartsWith("limits[0]."), HasSubstr(problem))));
  }
}

TEST(Limits, TheirNumberIsBounded) {
  std::vector<Error> problems;
  EXPECT_TRUE(read_limits(json::array(kLimitsMax + 1), "limits", problems).empty());
  ASSERT_EQ(problems.size(), 1);
  EXPECT_EQ(problems[0].message, "limits makes more than 256 limits");
}

TEST(Shorthand, BecomesLimits) {
  EXPECT_THAT(outcome_of(R"({"rpm_limit": 60, "tpm_limit": null, "max_parallel_requests": 2,
                             "max_budget": 5, "key_alias": "x"})"),
              ElementsAre("60 requests per minute", "2 concurrent requests", "$5 in total"));
  EXPECT_THAT(outcome_of(R"({"max_budget": 5, "budget_duration": "30d"})"),
              ElementsAre("$5 per month"));
  EXPECT_THAT(outcome_of(R"({"model_tpm_limit": {"a": 9}, "model_max_budget": {"a": 1,
                             "b": {"budget_limit": 2, "time_period": "1d"},
                             "c": {"max_budget": 3, "budget_duration": "1w"}}})"),
              ElementsAre("9 tokens per minute for a", "$1 in total for a", "$2 per day for b",
                          "$3 per week for c"));
}

TEST(Shorthand, ReportsEveryProblem) {
  EXPECT_THAT(outcome_of(R"({"limits": [{"unit": "requests", "per": "60s", "limit": 2}],
                             "rpm_limit": 60, "tpm_limit": -1, "budget_duration": "daily"})"),
              ElementsAre("2 requests per minute",
                          StartsWith("rpm_limit limits the same thing as limits[0]"),
                          "tpm_limit must not be negative", StartsWith("budget_duration must be")));
}

}  // namespace
}  // namespace weir
