#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include "config/sections.h"
#include "core/json.h"

namespace weir::config {
namespace {

constexpr std::uint16_t kRedisPort = 6379;

// One value, from the file or else the environment. No message quotes it: it may be a secret.
struct Given {
  std::string name;
  std::string text;
  std::optional<Setting> setting;

  explicit operator bool() const { return !text.empty(); }
};

std::optional<std::uint16_t> port_in(const std::string& text) {
  int port = 0;
  if (!absl::SimpleAtoi(text, &port) || port < 1 || port > UINT16_MAX) return std::nullopt;
  return static_cast<std::uint16_t>(port);
}

// [host, port] or {host, port}.
std::optional<redis::Server> listed_server(const boost::json::value& item) {
  const boost::json::value* host = nullptr;
  const boost::json::value* port = nullptr;
  if (const auto* pair = item.if_array(); pair != nullptr && pair->size() == 2) {
    host = &pair->front();
    port = &pair->back();
  } else if (const auto* object = item.if_object()) {
    host = object->if_contains("host");
    port = object->if_contains("port");
  }
  if (host == nullptr || port == nullptr || !host->is_string()) return std::nullopt;
  const auto number =
      port_in(port->is_string() ? std::string{port->as_string()} : json_text(*port));
  if (!number) return std::nullopt;
  return redis::Server{std::string{host->as_string()}, *number};
}

class RedisReader {
 public:
  RedisReader(Section& general, Section& router, const Setting& cache, const Draft& draft,
              Report& report)
      : general_{general}, router_{router}, cache_{cache}, draft_{draft}, report_{report} {}

  // Gives what named the server, if anything did.
  Given read(redis::Settings& settings) {
    Given url = find("redis_url", "url", "REDIS_URL");
    Given host = find("redis_host", "host", "REDIS_HOST");
    Given cluster = find("redis_startup_nodes", "redis_startup_nodes", "REDIS_CLUSTER_NODES");
    Given sentinels = find("redis_sentinel_nodes", "sentinel_nodes", "REDIS_SENTINEL_NODES");
    const Given port = find("redis_port", "port", "REDIS_PORT");
    const Given service = find("redis_service_name", "service_name", "REDIS_SERVICE_NAME");
    read_access(settings);
    if (sentinels) {
      read_servers(sentinels, settings);
      settings.service_name = service.text;
      if (!service) refuse(sentinels, "needs redis_service_name, the primary's name in Sentinel");
      return sentinels;
    }
    if (cluster) {
      read_servers(cluster, settings);
      return cluster;
    }
    if (url && (url.setting || !host.setting)) {
      read_url(url, settings);
      return url;
    }
    if (host && port && !port_in(port.text)) refuse(port, "must be a port, from 1 to 65535");
    settings.servers = {{host.text, port_in(port.text).value_or(kRedisPort)}};
    return host;
  }

  void refuse(const Given& given, std::string_view problem) const {
    if (given.setting) {
      given.setting->error(problem);
    } else {
      report_.error(0, fmt::format("{} {}", given.name, problem));
    }
  }

 private:
  Given find(std::string_view name, std::string_view cache_name, std::string_view variable) {
    const Setting setting =
        general_[name].or_else(router_[name]).or_else(cache_.member(cache_name));
    if (!setting) return {std::string{variable}, draft_.environment.get(variable)};
    const bool is_list = !setting.node().children.empty();
    return {setting.path(), is_list ? json_text(setting.json()) : setting.text().value_or(""),
            setting};
  }

  void read_access(redis::Settings& settings) {
    settings.username = find("redis_username", "username", "REDIS_USERNAME").text;
    settings.password = find("redis_password", "password", "REDIS_PASSWORD").text;
    settings.sentinel_password =
        find("redis_sentinel_password", "sentinel_password", "REDIS_SENTINEL_PASSWORD").text;
    read_flag(find("redis_ssl", "ssl", "REDIS_SSL"), settings.uses_tls);
    read_flag(find("redis_time", "redis_time", "REDIS_TIME"), settings.gives_time);
    const Given database = find("redis_db", "db", "REDIS_DB");
    if (database && !absl::SimpleAtoi(database.text, &settings.database)) {
      refuse(database, "must be a whole number");
    }
  }

  void read_flag(const Given& given, bool& flag) const {
    if (given && !absl::SimpleAtob(given.text, &flag)) refuse(given, "must be true or false");
  }

  void read_servers(const Given& list, redis::Settings& settings) const {
    boost::system::error_code malformed;
    const boost::json::value items = boost::json::parse(list.text, malformed);
    if (const auto* array = items.if_array()) {
      for (const boost::json::value& item : *array) {
        if (auto server = listed_server(item)) settings.servers.push_back(std::move(*server));
      }
      if (!array->empty() && settings.servers.size() == array->size()) return;
    }
    refuse(list, R"(must be a list of hosts and ports, such as [["10.0.0.1", 6379]])");
  }

  void read_url(const Given& given, redis::Settings& settings) const {
    const auto url = boost::urls::parse_uri(given.text);
    const std::string scheme = url ? absl::AsciiStrToLower(std::string{url->scheme()}) : "";
    if ((scheme != "redis" && scheme != "rediss") || url->encoded_host_address().empty()) {
      return refuse(given,
                    "must be a URL such as redis://:password@host:6379/0, or rediss:// for TLS. "
                    "Percent-encode a password's special characters");
    }
    const auto port = url->port().empty() ? kRedisPort : port_in(std::string{url->port()});
    if (!port) refuse(given, "must have a port from 1 to 65535");
    settings.servers = {{url->host_address(), port.value_or(kRedisPort)}};
    settings.uses_tls |= scheme == "rediss";
    if (!url->user().empty()) settings.username = url->user();
    if (url->has_password()) settings.password = url->password();
    const std::string path = url->path();
    if (path.size() > 1 && !absl::SimpleAtoi(path.substr(1), &settings.database)) {
      refuse(given, "must have a database's number as its path, or no path");
    }
    if (url->has_query()) refuse(given, "takes no query: weir has no such options for Redis");
  }

  Section& general_;
  Section& router_;
  const Setting& cache_;
  const Draft& draft_;
  Report& report_;
};

}  // namespace

void read_redis_settings(Section& general, Section& router, Section& library, Draft& draft,
                         Report& report) {
  const bool has_database =
      !draft.config.database_url.empty() || !draft.environment.get("DATABASE_URL").empty();
  // A Redis that is named only for LiteLLM's response cache asks for no cluster.
  const Setting cache = has_database ? library["cache_params"] : library.setting().member("");
  RedisReader reader{general, router, cache, draft, report};
  redis::Settings settings;
  const Setting outage = general["redis_outage"];
  const std::string policy = outage.text().value_or("refuse");
  if (policy != "refuse" && policy != "admit") outage.error("must be refuse or admit");
  settings.admits_in_outage = policy == "admit";

  const Given server = reader.read(settings);
  if (!server) return;
  if (!has_database) {
    reader.refuse(server,
                  "needs database_url too: nodes that share counters must share one ledger, in "
                  "PostgreSQL. A single node needs neither");
  }
  draft.config.redis = std::move(settings);
}

}  // namespace weir::config
