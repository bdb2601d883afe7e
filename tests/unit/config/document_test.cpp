#include "loading.h"

namespace weir {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Yaml = Loading;

TEST_F(Yaml, AnchorsAndMergeKeysExpand) {
  const LoadedConfig loaded = load(R"(
shared: &shared {model: demo, rpm: 5, tpm: 6}
x-more: &more {tpm: 7, max_parallel_requests: 8}
model_list:
  - {model_name: a, litellm_params: {rpm: 1, <<: [*shared, *more]}}
  - {model_name: b, litellm_params: *shared}
)");
  ASSERT_THAT(loaded.errors, IsEmpty());
  EXPECT_THAT(loaded.warnings, IsEmpty());
  EXPECT_THAT(texts_of(loaded.config->deployments.at(0).limits),
              ElementsAre("1 request per minute", "6 tokens per minute", "8 concurrent requests"));
  EXPECT_EQ(loaded.config->deployments.at(1).limits.at(0).limit, 5);
}

TEST_F(Yaml, NumbersMayBeSpelledInManyWays) {
  variables = {{"LIMIT", "1000\n"}, {"KEY", "0012"}};
  for (const std::string number :
       {"1_000", "1e3", "1000.0", "+1000", "'1000'", "os.environ/LIMIT"}) {
    EXPECT_EQ(config_of("limits: [{unit: concurrent, limit: " + number + "}]").limits.at(0).limit,
              1000);
    EXPECT_EQ(deployment_of("model: demo, rpm: " + number).limits.at(0).limit, 1000);
  }
  EXPECT_EQ(config_of("general_settings: {master_key: os.environ/KEY}").master_key, "0012");
  for (const std::string number : {"1k", ".inf", "0x10", "1e999", "1,000", "os.environ/NONE"}) {
    EXPECT_EQ(load("limits: [{unit: concurrent, limit: " + number + "}]").config, nullptr)
        << number;
  }
}

TEST_F(Yaml, FlagsMayHaveCapitals) {
  const auto defaults =
      deployment_of("model: demo, store: False, extra_body: {kwargs: {think: TRUE}}").body_defaults;
  ASSERT_EQ(defaults.size(), 2U);
  EXPECT_EQ(defaults[0].second, "false");
  EXPECT_EQ(defaults[1].second, R"({"think":true})");
  const Config config = config_of("plans: {pro: {prompt_caching: True}}");
  EXPECT_TRUE(config.plans.at("pro").controls.prompt_caching.value_or(false));
}

TEST_F(Yaml, QuotedTextInACallsDefaultsStaysText) {
  variables = {{"DEPTH", "5"}};
  const auto defaults = deployment_of(
                            "model: demo, max_tokens: '200', stop: ['1.', '007', 'true'], "
                            "extra_body: {user: '12345', depth: 'os.environ/DEPTH'}")
                            .body_defaults;
  ASSERT_EQ(defaults.size(), 4U);
  EXPECT_EQ(defaults[0].second, "200");
  EXPECT_EQ(defaults[1].second, R"(["1.","007","true"])");
  EXPECT_EQ(defaults[2].second, R"("12345")");
  EXPECT_EQ(defaults[3].second, "5");
}

TEST_F(Yaml, AByteOrderMarkAndAnyLineEndingLoad) {
  EXPECT_EQ(config_of("# Note\rgeneral_settings:\r  master_key: k\r").master_key, "k");
  EXPECT_EQ(config_of("\xEF\xBB\xBFgeneral_settings:\r\n  master_key: k\r\n").master_key, "k");
}

TEST_F(Yaml, TheFileMaySetVariables) {
  EXPECT_EQ(config_of("general_settings: {master_key: os.environ/K}\nenvironment_variables: {K: v}")
                .master_key,
            "v");
}

TEST_F(Yaml, NothingIsDroppedInSilence) {
  EXPECT_THAT(load("limits: []\nplans: {}\nlimits: []").errors, say(":3: limits is given twice"));
  EXPECT_THAT(load("plans: {}\n---\nlimits: []").errors, say(":3: a second YAML document"));
  EXPECT_THAT(load("general_settings:\n  master_key: 'k\nlimits: []\n").errors,
              say("cannot be read as YAML"));
  EXPECT_THAT(load("- a").errors, say("the file must be a mapping"));
  EXPECT_THAT(load(",").errors, testing::SizeIs(1));
  EXPECT_THAT(load("---\nplans: {}\n---\n").errors, IsEmpty());
  EXPECT_THAT(load("plans: {}").warnings, say("has no model"));
  EXPECT_THAT(load("").errors, say("the file is empty"));
  EXPECT_THAT(load("plans:\n\t- a").errors, say("not tabs"));
  EXPECT_THAT(load("```yaml\nplans: {}\n```").errors, say("remove the ```"));
}

TEST_F(Yaml, SizeNestingAndExpansionAreBounded) {
  EXPECT_THAT(load(std::string((1 << 20) + 1, '#')).errors, say("is larger than 1 MiB"));
  EXPECT_THAT(load("a: " + std::string(5000, '[') + std::string(5000, ']')).errors,
              say("nested more than"));
  EXPECT_THAT(load("a: &a [*a]").errors, say("inside its anchor"));
  std::string doubling = "a: &a [x, x]\n";
  for (char name = 'b'; name <= 'z'; ++name) {
    const std::string alias{'*', static_cast<char>(name - 1)};
    doubling += std::string{name, ':', ' ', '&', name} + " [" + alias + ", " + alias + "]\n";
  }
  EXPECT_THAT(load(doubling).errors, say("too many values"));
}

TEST_F(Yaml, AnUnreadableFileIsNamed) {
  sources.file = folder / "none.yaml";
  EXPECT_THAT(load().errors, say("none.yaml cannot be read: No such file"));
  sources.file = folder;
  EXPECT_THAT(load().errors, say("cannot be read: Is a directory"));
}

}  // namespace
}  // namespace weir
