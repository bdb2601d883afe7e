#include <cstdlib>

#include "loading.h"

namespace weir {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Models = Loading;
using Flags = Loading;

TEST_F(Models, EachProviderHasItsAddressAndCapField) {
  constexpr auto kOld = "max_tokens";
  constexpr auto kNew = "max_completion_tokens";
  for (const auto& [params, url, cap] : {
           std::tuple{"model: gpt-4o", "https://api.openai.com/v1/chat/completions", kNew},
           {"model: openai/org/llama, api_base: 'http://h/v1/'", "http://h/v1/chat/completions",
            kOld},
           {"model: openai/gpt-oss, api_base: 'http://h/v1/chat/completions'",
            "http://h/v1/chat/completions", kOld},
           {"model: openai/o3, api_base: 'http://h'", "http://h/chat/completions", kNew},
           {"model: openai/gpt-5-mini, api_base: 'http://h'", "http://h/chat/completions", kNew},
           {"model: claude-opus-4", "https://api.anthropic.com/v1/chat/completions", kOld},
           {"model: gemini/x",
            "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions", kOld},
           {"model: 'ollama/llama3:8b'", "http://localhost:11434/v1/chat/completions", kOld},
           {"model: ollama_chat/x, api_base: 'http://h/v1'", "http://h/v1/chat/completions", kOld},
           {"model: ollama/x, api_base: 'http://v1'", "http://v1/v1/chat/completions", kOld},
           {"model: azure/a b, api_base: 'https://h/', api_version: 2024-02-01",
            "https://h/openai/deployments/a%20b/chat/completions?api-version=2024-02-01", kOld},
           {"model: azure/*, api_base: 'https://h'",
            "https://h/openai/deployments/{model}/chat/completions?api-version=2025-02-01-preview",
            kNew},
           {"model: azure/x, api_base: 'https://h', api_version: v1",
            "https://h/openai/v1/chat/completions", kNew},
       }) {
    const DeploymentConfig deployment = deployment_of(std::string{params} + ", api_key: k");
    EXPECT_EQ(deployment.url(Protocol::chat), url);
    EXPECT_EQ(deployment.cap_field, cap) << params;
  }
}

TEST_F(Models, OneThatCannotBeServedDisablesOnlyItself) {
  variables["OPENAI_API_KEY"] = "sk-openai";
  const LoadedConfig loaded = load(R"(model_list:
  - {model_name: a, litellm_params: {model: bedrock/x, aws_region_name: y}}
  - {model_name: b, litellm_params: {model: gpt-4o, api_key: os.environ/OTHER_KEY}}
  - {model_name: c, litellm_params: {model: groq/x}}
  - {model_name: d, litellm_params: {model: gpt-4o, api_base: os.environ/BASE}}
  - {model_name: e, litellm_params: {model: hosted_vllm/x, api_base: "http://h/v1"}}
)");
  ASSERT_THAT(loaded.errors, IsEmpty());
  EXPECT_THAT(loaded.warnings, say(":2: model_list[0] (a) is disabled: the provider bedrock",
                                   "OTHER_KEY", "GROQ_API_KEY", "BASE"));
  ASSERT_EQ(loaded.config->deployments.size(), 1);
  EXPECT_EQ(loaded.config->deployments[0].api_key, "");
}

TEST_F(Models, BrokenEntriesAreErrors) {
  EXPECT_THAT(load(R"(model_list:
  - {litellm_params: {model: demo}}
  - {model_name: a}
  - {model_name: b, litellm_params: {model: gpt-4o, api_base: "localhost:8000"}}
  - {model_name: c, litellm_params: {model: demo, input_cost_per_token: -1}, model_info: {id: x}}
  - {model_name: d, litellm_params: {model: demo}, model_info: {id: x}}
)")
                  .errors,
              say(":2: model_list[0].model_name is required",
                  ":3: model_list[1].litellm_params.model is required", "api_base must be a URL",
                  "input_cost_per_token must be", "id is already"));
}

TEST_F(Models, PricesAreExactAndParamsWin) {
  const Config config = config_of(R"(model_list:
  - model_name: a
    litellm_params: {model: demo, input_cost_per_token: 0.123456789012345678}
    model_info: {input_cost_per_token: 1, output_cost_per_token: 1.5000000000000002e-07,
                 cache_read_input_token_cost: 0, base_model: azure/gpt-4o}
)");
  EXPECT_EQ(config.deployments.at(0).prices,
            (PriceOverrides{{"input_cost_per_token", 123'456'789'012'345'678},
                            {"output_cost_per_token", 150'000'000'000},
                            {"cache_read_input_token_cost", 0}}));
  EXPECT_EQ(config.deployments.at(0).base_model, "gpt-4o");
}

TEST_F(Models, IdsAreUniqueAndOutliveKeysAndTimeoutsAreInherited) {
  const Config config = config_of(R"(
router_settings: {timeout: 7}
model_list:
  - {model_name: "m*", litellm_params: {model: gpt-4o, api_key: one}}
  - {model_name: "m*", litellm_params: {model: gpt-4o, api_key: two, timeout: 0.5}}
)");
  EXPECT_NE(config.deployments.at(0).id, config.deployments.at(1).id);
  EXPECT_EQ(config.deployments[0].id, deployment_of("model: gpt-4o, api_key: three").id);
  EXPECT_EQ(config.deployments[0].timeout, std::chrono::seconds{7});
  EXPECT_EQ(config.deployments[1].timeout, std::chrono::milliseconds{500});
}

TEST_F(Flags, WithNoFileDemoThenUpstreamThenOpenAiAreServed) {
  EXPECT_EQ(load().config->deployments.size(), 1);
  variables = {{"OPENAI_API_KEY", "sk-openai"},
               {"OPENAI_BASE_URL", "http://127.0.0.1:4000/v1"},
               {"LITELLM_MASTER_KEY", "sk-1"}};
  sources.upstream = "http://127.0.0.1:8000";
  const Config config = *load().config;
  EXPECT_EQ(config.master_key, "sk-1");
  ASSERT_EQ(config.deployments.size(), 3);
  EXPECT_GT(config.deployments[0].prices.at("output_cost_per_token"), 0);
  EXPECT_EQ(config.deployments[1].url(Protocol::chat), "http://127.0.0.1:8000/v1/chat/completions");
  EXPECT_EQ(config.deployments[1].api_key, "");
  EXPECT_TRUE(config.deployments[1].discover);
  EXPECT_EQ(config.deployments[2].api_base, "https://api.openai.com/v1");
  EXPECT_EQ(config.deployments[2].api_key, "sk-openai");
}

TEST_F(Flags, UpstreamAddsToAFile) {
  sources.upstream = "http://127.0.0.1:8000/v1/";
  const Config config = config_of("model_list: [{model_name: a, litellm_params: {model: demo}}]");
  EXPECT_EQ(config.deployments.at(1).api_base, "http://127.0.0.1:8000/v1");
  sources.upstream = "127.0.0.1:8000";
  EXPECT_THAT(load().errors, say("--upstream must be a URL"));
}

TEST_F(Flags, BudgetCapsTheGatewayInLocalTime) {
  setenv("TZ", "Asia/Tokyo", 1);
  sources.budget = "$20.50/day";
  EXPECT_THAT(texts_of(load().config->limits), ElementsAre("$20.5 per day"));
  EXPECT_EQ(load().config->zone.name(), "Asia/Tokyo");
  EXPECT_EQ(config_of("litellm_settings: {timezone: UTC}").zone.name(), "UTC");
  unsetenv("TZ");
  for (const char* budget : {"20", "0/day", "/week", "-1/day", "5/fortnight", "1e12/day"}) {
    sources.budget = budget;
    EXPECT_THAT(load().errors, say("--budget")) << budget;
  }
}

}  // namespace
}  // namespace weir
