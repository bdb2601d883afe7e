#include "loading.h"

namespace weir {
namespace {

class RedisSettings : public Loading {
 protected:
  RedisSettings() { variables["DATABASE_URL"] = "postgresql://db"; }
  redis::Settings redis_of(std::string_view yaml) {
    return config_of(yaml).redis.value_or(redis::Settings{});
  }
};

TEST_F(RedisSettings, AUrlGivesEverything) {
  variables["REDIS_URL"] = "rediss://me:p%40ss@[::1]:7000/3";
  const redis::Settings expected{.servers = {{"::1", 7000}},
                                 .username = "me",
                                 .password = "p@ss",
                                 .database = 3,
                                 .uses_tls = true};
  EXPECT_EQ(redis_of("limits: []"), expected);
}

TEST_F(RedisSettings, TheFileComesBeforeTheEnvironment) {
  variables["REDIS_URL"] = "redis://elsewhere";
  variables["REDIS_PASSWORD"] = "secret";
  const redis::Settings expected{.servers = {{"cache", 6379}}, .password = "secret"};
  EXPECT_EQ(redis_of("router_settings: {redis_host: cache}"), expected);
}

TEST_F(RedisSettings, LiteLlmsSentinelAndClusterSettingsAreRead) {
  const redis::Settings watched{
      .servers = {{"a", 26379}, {"b", 26380}}, .service_name = "main", .sentinel_password = "s"};
  EXPECT_EQ(redis_of(R"(
litellm_settings:
  cache_params: {service_name: main, sentinel_password: s, sentinel_nodes: [[a, 26379], [b, 26380]]}
)"),
            watched);
  const redis::Settings clustered{.servers = {{"a", 7001}}};
  EXPECT_EQ(
      redis_of(
          "litellm_settings: {cache_params: {redis_startup_nodes: [{host: a, port: '7001'}]}}"),
      clustered);
  variables["REDIS_CLUSTER_NODES"] = R"([{"host": "a", "port": "7001"}])";
  EXPECT_EQ(redis_of("limits: []"), clustered);
}

TEST_F(RedisSettings, MistakesAreNamed) {
  for (const auto& [settings, problem] : {
           std::pair{"redis_host: a, redis_port: 70000", "redis_port must be a port"},
           {"redis_url: 'redis://a/x'", "redis_url must have a database's number"},
           {"redis_url: 'redis://a', redis_ssl: maybe", "redis_ssl must be true or false"},
           {"redis_url: 'redis://a', redis_outage: open", "redis_outage must be refuse or admit"},
           {"redis_sentinel_nodes: [[a, 1]]", "needs redis_service_name"},
           {"redis_startup_nodes: [a]", "must be a list of hosts and ports"},
       }) {
    EXPECT_THAT(load("general_settings: {" + std::string{settings} + "}").errors, say(problem));
  }
}

TEST_F(RedisSettings, RedisNeedsADatabaseUnlessItIsOnlyAResponseCache) {
  variables.clear();
  EXPECT_THAT(load("router_settings: {redis_host: a}").errors, say("needs database_url too"));
  EXPECT_FALSE(config_of("litellm_settings: {cache_params: {host: a}}").redis);
}

}  // namespace
}  // namespace weir
