#include "tokens/price_list.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

namespace weir {
namespace {

using testing::HasSubstr;

Time at(std::string_view text) { return parse_time(text).value(); }
const Time kNow = at("2027-01-15T12:00:00Z");

// Dollars a million tokens.
Attodollars per_million(std::string_view dollars) { return parse_decimal(dollars, 12).value(); }

PriceTerms terms(std::string_view tier, bool audio = false) {
  return {.service_tier = tier, .audio = audio, .time = kNow};
}

ModelFacts listed(std::string_view provider, std::string_view model) {
  return PriceList::built_in()->find(provider, model);
}

std::string text_of(const std::shared_ptr<const Tariff>& tariff, std::int64_t input = 1,
                    std::string_view tier = "", Time time = kNow) {
  return tariff ? tariff->price(input, {.service_tier = tier, .time = time}).text : "unpriced";
}

std::string file_with(std::string_view fields) {
  return R"([{"id": "openai", "models": [{"id": "m", "match": {"equals": "m"}, )" +
         std::string{fields} + "}]}]";
}

std::shared_ptr<const Tariff> tariff_with(std::string_view fields) {
  return PriceList::parse(file_with(fields)).value()->find("openai", "m").tariff;
}

std::string problem_with(std::string_view json) {
  const auto list = PriceList::parse(json);
  return list ? "none" : list.error().message;
}

TEST(PriceList, KnowsPricesAndSizes) {
  const ModelFacts facts = listed("openai", "GPT-4o-mini-2024-07-18");
  EXPECT_EQ(text_of(facts.tariff), "input=0.15 cached=0.075 output=0.6 search=10");
  EXPECT_EQ(facts.context_tokens, 128'000);
  EXPECT_EQ(facts.max_output_tokens, 16'384);
}

TEST(PriceList, GivesOutputMaximaOnlyForWholeNames) {
  EXPECT_EQ(listed("anthropic", "claude-sonnet-4-5-20250929").max_output_tokens, 64'000);
  EXPECT_EQ(listed("openrouter", "anthropic/claude-opus-4.6").max_output_tokens, 128'000);
  EXPECT_EQ(listed("openai", "gpt-5-pro").max_output_tokens, 272'000);
  EXPECT_EQ(listed("openai", "gpt-4o-long").max_output_tokens, 0);
  EXPECT_EQ(listed("openai", "").max_output_tokens, 0);
}

TEST(PriceList, FindsResoldModelsAndCompactDates) {
  EXPECT_EQ(text_of(listed("azure", "gpt-5.4").tariff),
            "input=2.5 cached=0.25 output=15 search=10");
  EXPECT_EQ(text_of(listed("openai", "gpt-5.4-20260305").tariff),
            "input=2.5 cached=0.25 output=15 search=10");
}

TEST(PriceList, TellsFreeFromUnknown) {
  EXPECT_EQ(text_of(listed("openai", "text-embedding-3-small").tariff), "input=0.02 output=0");
  EXPECT_EQ(text_of(listed("openrouter", "allenai/molmo-7b-d:free").tariff), "input=0 output=0");
  EXPECT_FALSE(listed("openai", "whisper-1").tariff);
  EXPECT_FALSE(listed("cerebras", "qwen-3-coder-480b").tariff);
  EXPECT_FALSE(listed("openai", "no-such-model").tariff);
  EXPECT_FALSE(listed("", "gpt-4o").tariff);
}

TEST(Tariff, StepsUpJustPastTheThreshold) {
  const auto tariff = listed("openai", "gpt-5.4").tariff;
  EXPECT_EQ(text_of(tariff, 272'000), "input=2.5 cached=0.25 output=15 search=10");
  EXPECT_EQ(text_of(tariff, 272'001), "input=5 cached=0.5 output=22.5 search=10");
  EXPECT_EQ(text_of(tariff, 272'001, "flex"), "input=2.5 cached=0.25 output=11.25 search=10");
}

TEST(Tariff, FollowsDatesAndHoursThatPassMidnight) {
  const auto tariff = tariff_with(R"("prices": [
      {"prices": {"input_mtok": 1}},
      {"constraint": {"start_date": "2027-01-10"}, "prices": {"input_mtok": 2}},
      {"constraint": {"start_time": "07:00:00+09:00", "end_time": "02:00:00Z"},
       "prices": {"input_mtok": 3}}])");
  const auto input_at = [&](Time time) { return tariff->price(1, {.time = time}).input; };
  const Micros tick{1};
  EXPECT_EQ(input_at(at("2027-01-09T22:00:00Z") - tick), per_million("1"));
  EXPECT_EQ(input_at(at("2027-01-09T22:00:00Z")), per_million("3"));
  EXPECT_EQ(input_at(at("2027-01-10T02:00:00Z") - tick), per_million("3"));
  EXPECT_EQ(input_at(at("2027-01-10T02:00:00Z")), per_million("2"));
}

TEST(Tariff, CeilingIsNoHigherThanItMustBe) {
  const auto tariff = listed("openai", "gpt-5.6-sol").tariff;
  EXPECT_EQ(tariff->ceiling(1'000, terms("default")).input, per_million("5"));
  EXPECT_EQ(tariff->ceiling(1'000, terms("flex")).output, per_million("20"));
  EXPECT_EQ(tariff->ceiling(1'000, terms("auto")).output, per_million("40"));
  EXPECT_EQ(tariff->ceiling(272'001, terms("")).input, per_million("20"));
  const auto audio = listed("openai", "gpt-realtime").tariff;
  EXPECT_EQ(audio->ceiling(1, terms("")).output, per_million("16"));
  EXPECT_EQ(audio->ceiling(1, terms("", true)).output, per_million("64"));
}

TEST(Tariff, CeilingBoundsEveryCostOfRandomPrices) {
  std::mt19937_64 random{7};
  const auto up_to = [&](std::int64_t most) {
    return std::uniform_int_distribution<std::int64_t>{0, most}(random);
  };
  // What is asked for, and how the provider may serve it.
  const std::vector<std::pair<std::string, std::string>> tiers{
      {"", "priority"},     {"auto", "flex"}, {"default", "default"}, {"flex", "flex"},
      {"priority", "fast"}, {"flex", ""},     {"priority", "default"}};
  for (int round = 0; round < 200; ++round) {
    PriceOverrides prices{{"input_cost_per_token", 1}, {"output_cost_per_token", 1}};
    for (const std::string name :
         {"input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost",
          "cache_creation_input_token_cost", "input_cost_per_audio_token",
          "output_cost_per_audio_token", "output_cost_per_reasoning_token"}) {
      for (const char* suffix : {"", "_flex", "_priority", "_above_1k_tokens", "_above_2k_tokens",
                                 "_above_2k_tokens_priority"}) {
        if (up_to(2) == 0) prices[name + suffix] = up_to(per_million("50"));
      }
    }
    const auto tariff = override_tariff(nullptr, prices);
    for (const auto& [asked, served] : tiers) {
      for (const bool audio : {false, true}) {
        const std::int64_t input = up_to(3'000);
        const TokenUsage usage{input - up_to(1) * up_to(input),
                               up_to(1) * up_to(input),
                               up_to(1) * up_to(input),
                               audio ? up_to(input) : 0,
                               100,
                               up_to(100),
                               audio ? up_to(100) : 0};
        ASSERT_LE(tariff->price(usage.input, terms(served)).cost(usage),
                  tariff->ceiling(input, terms(asked, audio)).cost(input, 100));
      }
    }
  }
}

TEST(Tariff, StacksAnthropicsOptionsOnTokensButNotOnSearches) {
  const auto tariff = listed("anthropic", "claude-opus-5").tariff;
  const auto text = [&](bool fast, bool us_only) {
    return tariff->price(1, {.fast = fast, .us_only = us_only, .time = kNow}).text;
  };
  EXPECT_EQ(text(false, false),
            "input=5 cached=0.5 cache_write=6.25 cache_write_hour=10 output=25 search=10");
  EXPECT_EQ(text(true, false),
            "input=10 cached=1 cache_write=12.5 cache_write_hour=20 output=50 search=10");
  EXPECT_EQ(text(false, true),
            "input=5.5 cached=0.55 cache_write=6.875 cache_write_hour=11 output=27.5 search=10");
  EXPECT_EQ(text(true, true),
            "input=11 cached=1.1 cache_write=13.75 cache_write_hour=22 output=55 search=10");
  EXPECT_EQ(
      listed("anthropic", "claude-opus-4-6").tariff->price(1, {.fast = true, .time = kNow}).input,
      per_million("30"));
}

TEST(Tariff, CeilingCoversOnlyTheOptionsAskedFor) {
  const auto tariff = listed("anthropic", "claude-opus-5").tariff;
  EXPECT_EQ(tariff->ceiling(1, terms("")).input, per_million("6.25"));
  EXPECT_EQ(tariff->ceiling(1, {.us_only = true, .time = kNow}).output, per_million("27.5"));
  const PriceCeiling all =
      tariff->ceiling(1, {.fast = true, .us_only = true, .caches_for_hour = true, .time = kNow});
  EXPECT_EQ(all.input, per_million("22"));
  EXPECT_EQ(all.search, per_million("10000"));
  EXPECT_EQ(all.fees, 0);
}

TEST(Overrides, SetHourLongWritesSearchesAndFactors) {
  const auto tariff = override_tariff(
      listed("anthropic", "claude-opus-5").tariff,
      {{"cache_creation_input_token_cost_above_1hr", per_million("7")},
       {"cache_creation_input_token_cost_above_1hr_above_200k_tokens", per_million("8")},
       {"search_context_cost_per_query", per_million("25000")},
       {std::string{kFastFactorField}, parse_decimal("0.5", kAttodollarScale).value()}});
  EXPECT_EQ(tariff->price(1, terms("")).cache_write_hour, per_million("7"));
  const PriceTerms fast{.fast = true, .time = kNow};
  EXPECT_EQ(tariff->price(200'001, fast).text,
            "input=2.5 cached=0.25 cache_write=3.125 cache_write_hour=4 output=12.5 search=25");
  EXPECT_EQ(tariff->ceiling(1, fast).output, per_million("25"));
}

TEST(Overrides, InputPriceReplacesThePartsOfItsParts) {
  const auto tariff = override_tariff(listed("anthropic", "claude-opus-5").tariff,
                                      {{"input_cost_per_token", per_million("1")}});
  EXPECT_EQ(text_of(tariff), "input=1 output=25 search=10");
}

TEST(Overrides, BasePricesReplaceAllThatIsListed) {
  const auto tariff = override_tariff(
      listed("openai", "gpt-5.6-sol").tariff,
      {{"input_cost_per_token", per_million("1")}, {"output_cost_per_token", per_million("2")}});
  EXPECT_EQ(text_of(tariff, 500'000, "priority"), "input=1 output=2 search=10");
  EXPECT_EQ(tariff->ceiling(500'000, terms("", true)).input, per_million("1"));
}

TEST(Overrides, LeaveOtherClassesAsListed) {
  const auto tariff = override_tariff(listed("openai", "gpt-5.4").tariff,
                                      {{"cache_read_input_token_cost", per_million("0.1")}});
  EXPECT_EQ(text_of(tariff, 500'000, "flex"), "input=2.5 cached=0.1 output=11.25 search=10");
}

TEST(Overrides, AddStepsAndTiers) {
  const auto tariff = override_tariff(
      nullptr, {{"input_cost_per_token", per_million("1")},
                {"output_cost_per_token", per_million("2")},
                {"input_cost_per_token_above_128k_tokens", per_million("3")},
                {"output_cost_per_token_priority", per_million("4")},
                {"output_cost_per_token_above_200k_tokens_priority", per_million("5")}});
  EXPECT_EQ(text_of(tariff, 128'000), "input=1 output=2");
  EXPECT_EQ(text_of(tariff, 128'001, "fast"), "input=3 output=4");
  EXPECT_EQ(text_of(tariff, 200'001, "priority"), "input=3 output=5");
}

TEST(Overrides, NeedBothTotalsForAnUnlistedModel) {
  EXPECT_FALSE(override_tariff(nullptr, {}));
  EXPECT_FALSE(override_tariff(nullptr, {{"input_cost_per_token", 1}}));
  EXPECT_FALSE(
      override_tariff(nullptr, {{"input_cost_per_token", 1}, {"output_cost_per_token_flex", 1}}));
}

TEST(Overrides, KnowTheirFields) {
  EXPECT_TRUE(is_price_field("cache_read_input_token_cost_above_272k_tokens_flex"));
  for (const char* name : {"", "input_cost_per_second", "input_cost_per_token_batches",
                           "input_cost_per_token_above_k_tokens", "input_cost_per_token_above_2",
                           "input_cost_per_token_above_-2k_tokens"}) {
    EXPECT_FALSE(is_price_field(name)) << name;
  }
}

TEST(PriceFile, ComesBeforeTheBuiltInList) {
  const auto list = PriceList::parse(R"json([{"id": "openai", "models": [
      {"id": "new", "match": {"and": [{"starts_with": "GPT-4o"}, {"regex": "^(?!.*mini)"}]},
       "prices": {"input_mtok": 1234.56, "cache_read_mtok": 0.08333333333333334,
                  "output_mtok": 3e-7}}]}])json");
  const ModelFacts facts = list.value()->find("openai", "gpt-4o");
  EXPECT_EQ(text_of(facts.tariff), "input=1234.56 cached=0.083333333333 output=0.0000003");
  EXPECT_EQ(facts.max_output_tokens, 16'384);
  EXPECT_EQ(text_of(list.value()->find("openai", "gpt-4o-mini").tariff),
            "input=0.15 cached=0.075 output=0.6 search=10");
}

TEST(PriceFile, SaysWhatIsWrongAndWhere) {
  EXPECT_THAT(problem_with("[\n{,"), HasSubstr("not valid JSON at line 2"));
  EXPECT_THAT(problem_with(std::string(10'000, '[')), HasSubstr("too deep"));
  EXPECT_EQ(problem_with("{}"), "providers must be an array");
  EXPECT_EQ(problem_with(R"([{"models": []}])"), "providers[0] needs \"id\"");
  EXPECT_THAT(problem_with(file_with(R"("prices": {"input_mtok": -1})")),
              HasSubstr("openai/m.prices.input_mtok must be from 0"));
  EXPECT_EQ(problem_with(file_with(R"("prices": {"input_mtok": "1"})")),
            "openai/m.prices.input_mtok must be a number");
  EXPECT_EQ(problem_with(file_with(R"("prices": [])")),
            "openai/m.prices must not be an empty array");
  EXPECT_THAT(problem_with(file_with(
                  R"("prices": [{"constraint": {"start_date": "2027-01-01", "weekday": 1},
                                 "prices": {}}])")),
              HasSubstr("openai/m.prices[0].constraint must hold only"));
  EXPECT_EQ(problem_with(R"([{"id": "p", "models": [{"id": "m", "match": {"regex": "("}}]}])"),
            "p/m.match.regex is not a valid regular expression");
}

}  // namespace
}  // namespace weir
