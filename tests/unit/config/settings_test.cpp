#include <boost/json/parse.hpp>

#include "loading.h"

namespace weir {
namespace {

using std::chrono::seconds;
using testing::ElementsAre;
using testing::IsEmpty;
using Settings = Loading;

TEST_F(Settings, AWholeFileLoads) {
  variables = {
      {"OPENAI_API_KEY", "sk-up"}, {"WEIR_MASTER_KEY", "sk-1234"}, {"WEBHOOK_SECRET", "s"}};
  const LoadedConfig loaded = load(R"(
model_list:
  - model_name: production-chat
    litellm_params: {model: openai/gpt-4o-mini, api_base: "http://127.0.0.1:8000/v1",
                     api_key: os.environ/OPENAI_API_KEY, rpm: 500, tpm: 200000, max_parallel_requests: 64,
                     input_cost_per_token: 0.00000015, output_cost_per_token: 0.0000006}
    model_info: {max_output_tokens: 16384}
router_settings: {num_retries: 2, timeout: 600, fallbacks: [{production-chat: [backup-chat]}]}
general_settings:
  master_key: os.environ/WEIR_MASTER_KEY
limits: [{unit: usd, per: day, limit: 500}]
default_plans: {user: pro}
plans:
  pro:
    priority: normal
    timezone: Asia/Tokyo
    warn_at: [80, 95]
    limits:
      - {unit: requests, per: minute, limit: 60, algorithm: sliding_window}
      - {unit: concurrent, limit: 8}
      - {unit: usd, per: month, limit: 100}
overload: {max_in_flight: 10000, shed_low_above: 85, shed_normal_above: 95}
alerts: {webhooks: [{url: "https://…", secret: os.environ/WEBHOOK_SECRET}]}
)");
  ASSERT_THAT(loaded.errors, IsEmpty());
  EXPECT_THAT(loaded.warnings, say("placeholder"));
  const Config& config = *loaded.config;
  EXPECT_EQ(config.master_key, "sk-1234");
  EXPECT_THAT(texts_of(config.limits), ElementsAre("$500 per day"));
  EXPECT_EQ(config.default_plans.at(Scope::user), "pro");
  EXPECT_EQ(plan_json(config.plans.at("pro")).at("timezone"), "Asia/Tokyo");
  EXPECT_THAT(config.plans.at("pro").warn_at, ElementsAre(80, 95));
  EXPECT_NE(config.price_list, nullptr);
  const DeploymentConfig& deployment = config.deployments.at(0);
  EXPECT_EQ(deployment.api_key, "sk-up");
  EXPECT_EQ(deployment.max_output_tokens, 16384);
  EXPECT_EQ(deployment.prices.at("input_cost_per_token"), 150'000'000'000);
  EXPECT_THAT(
      texts_of(deployment.limits),
      ElementsAre("500 requests per minute", "200000 tokens per minute", "64 concurrent requests"));
}

TEST_F(Settings, EveryProblemIsListedWithItsLine) {
  const LoadedConfig loaded = load(R"(plans:
  pro:
    after_expiry: fre
    limits:
      - unit: tokens
        per: fortnight
        limit: 5
    priorty: low
  free:
default_plans: {user: gold}
overload: {max_inflight: 5, shed_low_above: 99}
server: {read_timeout: soon}
)");
  EXPECT_EQ(loaded.config, nullptr);
  EXPECT_THAT(loaded.errors,
              say("config.yaml:3: plans.pro.after_expiry names a plan that is not under plans; did "
                  "you mean free?",
                  ":6: plans.pro.limits[0].per must be",
                  ":8: plans.pro.priorty is not a known field; did you mean priority?",
                  ":10: default_plans.user", ":11: overload.shed_low_above",
                  "did you mean max_in_flight?", ":12: server.read_timeout"));
}

TEST_F(Settings, LiteLlmSettingsAreApplied) {
  const Config config = config_of(R"(
general_settings: {global_max_parallel_requests: 7, max_request_size_mb: 0.5, user_header_name: X-User,
                   maximum_spend_logs_retention_period: 7d, always_include_stream_usage: yes}
litellm_settings:
  {max_budget: 10.5, budget_duration: 30d, timezone: Europe/Berlin, max_end_user_budget: 1,
   max_internal_user_budget: 2, internal_user_budget_duration: 1w,
   default_key_generate_params: {rpm_limit: 5, models: ["4"], duration: 30d},
   upperbound_key_generate_params: {max_budget: 100}}
)");
  EXPECT_THAT(texts_of(config.limits), ElementsAre("7 concurrent requests", "$10.5 per month"));
  EXPECT_EQ(config.max_body_bytes, 512 * 1024);
  EXPECT_EQ(config.customer_header, "x-user");
  EXPECT_EQ(config.retention, std::chrono::days{35});
  EXPECT_TRUE(config.always_include_stream_usage);
  EXPECT_EQ(config.zone.name(), "Europe/Berlin");
  EXPECT_THAT(texts_of(config.default_customer_limits), ElementsAre("$1 in total"));
  EXPECT_EQ(config.default_user_fields,
            boost::json::parse(R"({"max_budget": 2, "budget_duration": "1w"})"));
  EXPECT_EQ(config.default_key_fields,
            boost::json::parse(R"({"rpm_limit": 5, "models": ["4"], "duration": "30d"})"));
  EXPECT_EQ(config.key_field_ceilings, boost::json::parse(R"({"max_budget": 100})"));
}

TEST_F(Settings, AKeysDurationIsGivenAsTheApiTakesIt) {
  const auto fields_for = [&](const std::string& duration) {
    const std::string yaml = "litellm_settings: {default_key_generate_params: {duration: ";
    return config_of(yaml + duration + "}}").default_key_fields;
  };
  EXPECT_EQ(fields_for("minute"), boost::json::parse(R"({"duration":"1m"})"));
  EXPECT_EQ(fields_for("month"), boost::json::parse(R"({"duration":"1mo"})"));
  EXPECT_EQ(fields_for("total"), boost::json::parse("{}"));
}

TEST_F(Settings, ABudgetCannotBeGivenTwice) {
  EXPECT_THAT(
      load("limits: [{unit: usd, per: total, limit: 1}]\nlitellm_settings: {max_budget: 2}").errors,
      say(":2: litellm_settings.max_budget limits the same thing"));
}

TEST_F(Settings, WhatCouldLoosenAccessStopsStartUpUntilIgnored) {
  for (const auto& [yaml, name] : {
           std::pair{"guardrails: [{guardrail_name: pii}]", "guardrails"},
           {"general_setings: {master_key: k}", "general_setings"},
           {"settings: {max_budget: 5}", "settings"},
           {"general_settings: {custom_auth: a.b}", "general_settings.custom_auth"},
           {"general_settings: {allowed_ips: [127.0.0.1]}", "allowed_ips"},
           {"litellm_settings: {callbaks: [x]}", "callbaks"},
           {"litellm_settings: {max_budgte: 5}", "max_budgte"},
           {"model_list: [{model_name: m, litellm_params: {model: demo, rmp: 5}}]", "rmp"},
       }) {
    EXPECT_THAT(load(yaml).errors, say("to ignore_settings")) << yaml;
    EXPECT_THAT(load(std::string{yaml} + "\nignore_settings: [" + name + "]").errors, IsEmpty());
  }
}

TEST_F(Settings, WhatIsHarmlessOnlyWarns) {
  const LoadedConfig loaded = load(R"(
model_list: [{model_name: m, litellm_params: {model: demo, timeot: 5}}]
general_settings: {database_connection_pool_limit: 10, enable_jwt_auth: false}
litellm_settings: {drop_params: true, callbacks: []}
)");
  EXPECT_THAT(loaded.errors, IsEmpty());
  EXPECT_THAT(loaded.warnings,
              say("did you mean timeout?", "pool_limit", "enable_jwt_auth", "callbacks"));
}

TEST_F(Settings, TheDatabaseIsTheFilesOrElseTheEnvironments) {
  variables["DATABASE_URL"] = "postgresql://a";
  EXPECT_EQ(load("{}").config->database_url, "postgresql://a");
  EXPECT_EQ(load("general_settings: {database_url: 'postgres://b'}").config->database_url,
            "postgres://b");
}

TEST_F(Settings, ServerAndAlertsAreRead) {
  write("tls.pem", "");
  const Config config = config_of(R"(
server: {certificate_file: tls.pem, key_file: tls.pem, read_timeout: 250ms, hold_wait: 0, idle_timeout: 2m}
alerts:
  warn_at: [90, 50]
  webhooks: [{url: "http://127.0.0.1:9/a?b=c", secret: whsec_aGk=}, {url: "http://127.0.0.1:9", secret: hi, format: slack}]
)");
  EXPECT_EQ(config.server.key_file, folder / "tls.pem");
  EXPECT_EQ(config.server.read_timeout, std::chrono::milliseconds{250});
  EXPECT_EQ(config.server.hold_wait, seconds{0});
  EXPECT_EQ(config.server.idle_timeout, seconds{120});
  EXPECT_THAT(config.warn_at, ElementsAre(50, 90));
  ASSERT_EQ(config.webhooks.size(), 2);
  EXPECT_EQ(config.webhooks[0].secret, "hi");
  EXPECT_EQ(config.webhooks[1].secret, "hi");
  EXPECT_EQ(config.webhooks[1].format, WebhookConfig::Format::slack);
}

TEST_F(Settings, APriceFileIsUsedOrRefused) {
  write("prices.json", R"([{"id": "openai", "name": "OpenAI", "api_pattern": "x", "models": [
    {"id": "new", "match": {"equals": "new"}, "prices": {"input_mtok": 1, "output_mtok": 2}}]}])");
  EXPECT_NE(config_of("price_file: prices.json").price_list->find("openai", "new").tariff, nullptr);
  write("prices.json", "{");
  EXPECT_THAT(load("price_file: prices.json").errors, say("price_file cannot be used"));
  EXPECT_THAT(load("price_file: none.json").errors, say("price_file names no file"));
}

TEST_F(Settings, MessagesHoldNoSecrets) {
  variables["KEY"] = "sk-SECRET";
  const LoadedConfig loaded = load(R"(
general_settings: {master_key: os.environ/sk-SECRET, database_url: "postgresql://u:SECRET@db", mastr_key: sk-SECRET}
router_settings: {redis_url: "http://:SECRET@cache"}
model_list:
  - {model_name: a, litellm_params: {model: gpt-4o, api_key:sk-SECRET, rpm: os.environ/KEY}}
  - {model_name: b, litellm_params: {model: gpt-4o, api_key: "sk-SECRET\nx", api_base: "http://u:SECRET@h"}}
alerts: {webhooks: [{url: hooks/SECRET, secret: whsec_SECRET!}]}
)");
  EXPECT_EQ(loaded.errors.size(), 9);
  for (const auto& messages : {loaded.errors, loaded.warnings}) {
    EXPECT_THAT(messages, testing::Each(testing::Not(testing::HasSubstr("SECRET"))));
  }
}

TEST(Plan, SurvivesBeingWrittenAndRead) {
  std::vector<Error> problems;
  const auto fields =
      boost::json::parse(R"({"rpm_limit": 5, "models": ["a*"], "priority": "CRITICAL",
    "timezone": "Asia/Tokyo", "warn_at": [95, 80], "after_expiry": "free"})");
  const Plan plan = read_plan("pro", fields.as_object(), "", problems);
  EXPECT_EQ(plan.priority, Priority::critical);
  EXPECT_EQ(plan.after_expiry, "free");
  for (const Plan& each : {plan, Plan{}}) {
    EXPECT_EQ(plan_json(read_plan("pro", plan_json(each), "", problems)), plan_json(each));
  }
  EXPECT_TRUE(problems.empty());
}

}  // namespace
}  // namespace weir
