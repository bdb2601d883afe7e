#pragma once

#include <algorithm>
#include <array>
#include <boost/json/object.hpp>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/plan.h"
#include "config/providers.h"
#include "config/router_config.h"
#include "limits/limit.h"
#include "redis/settings.h"
#include "tokens/price_list.h"

namespace weir {

// One entry of model_list.
struct DeploymentConfig {
  std::string model_name;  // What callers ask for. May hold a *.
  std::string id;          // model_info.id, else derived from the rest. Unique and stable.
  const Provider* provider = nullptr;
  std::string model;       // The provider's name for it. A * stands for what model_name's matched.
  std::string base_model;  // What to look prices up by, if not `model`.
  std::string api_base;    // Without a final slash; the provider's default if none was given.
  ProtocolSet protocols;
  // Where each protocol's calls go. If `model` holds a *, a {model} may be left for the name.
  std::array<std::string, kProtocols.size()> urls;
  std::string models_url;
  std::string_view cap_field;  // The output cap that this upstream obeys. Static text.
  bool discover = false;       // Ask models_url for names and max_model_len.
  std::string api_key;         // Empty: send no auth header.
  std::string api_version;
  std::string organization;
  std::vector<std::pair<std::string, std::string>> extra_headers;
  std::vector<std::pair<std::string, std::string>> body_defaults;  // Names, with JSON text.
  bool drop_params = false;
  std::vector<std::string> dropped_params;  // Those that the operator names.
  double weight = 1;
  std::int64_t order = 0;
  std::vector<Limit> limits;  // rpm, tpm, max_parallel_requests and max_budget.
  bool adapts_concurrency = false;
  std::int64_t retries = 2;
  Micros timeout = std::chrono::seconds{600};  // The longest silence.
  std::optional<Micros> stream_timeout;        // The same, for streams.
  std::optional<Micros> first_byte_timeout;    // These two replace them, each in its part.
  std::optional<Micros> idle_timeout;
  Micros connect_timeout = std::chrono::seconds{10};
  std::optional<Micros> total_timeout;
  PriceOverrides prices;
  std::int64_t context_tokens = 0;
  std::int64_t max_output_tokens = 0;

  [[nodiscard]] bool sets_header(std::string_view name) const {
    return std::ranges::any_of(extra_headers, [&](const auto& each) { return each.first == name; });
  }
  [[nodiscard]] const std::string& url(Protocol protocol) const {
    return urls.at(static_cast<std::size_t>(protocol));
  }
};

struct OverloadConfig {
  std::int64_t max_in_flight = 10'000;
  std::optional<std::int64_t> max_buffered_bytes;  // Empty: a quarter of the memory.
  ShedSteps steps;
  QueueConfig queue;
};

struct WebhookConfig {
  enum class Format : std::uint8_t { standard, slack };
  std::string url;
  std::string secret;  // The signing key, decoded. Empty: unsigned.
  Format format = Format::standard;
};

struct ReconciliationConfig {
  std::optional<Micros> every = std::chrono::hours{6};  // Empty: never.
  double tolerance_percent = 0.1;
  Nanodollars tolerance_cost = 0;
};

// The `server` section.
struct ServerConfig {
  std::string certificate_file;
  std::string key_file;
  Micros read_timeout = std::chrono::seconds{30};
  Micros write_timeout = std::chrono::seconds{60};
  Micros idle_timeout = std::chrono::seconds{75};
  Micros drain_timeout = std::chrono::seconds{30};
  Micros hold_wait = std::chrono::seconds{30};    // In line behind other calls' holds.
  Micros pacing_wait = std::chrono::seconds{30};  // In a leaky bucket.
  bool log_calls = false;  // A line for every model call, not only for failed attempts.
};

// The whole file, checked. Immutable once loaded.
struct Config {
  std::vector<DeploymentConfig> deployments;
  std::string master_key;                // Empty: the one in the data directory.
  std::string database_url;              // Empty: SQLite, in the data directory.
  std::optional<redis::Settings> redis;  // Empty: counters in memory.
  std::size_t max_body_bytes = std::size_t{32} * 1024 * 1024;
  bool always_include_stream_usage = false;

  absl::TimeZone zone = absl::UTCTimeZone();  // For owners whose plan names none.
  std::vector<Limit> limits;                  // The whole gateway's.
  std::vector<int> warn_at{80};               // Percent, ascending; for plans that name none.
  std::map<std::string, Plan, std::less<>> plans;
  std::map<Scope, std::string> default_plans;

  // LiteLLM's settings for accounts. The objects hold fields as /key/generate takes them.
  std::string customer_header;                 // user_header_name, in lower case.
  std::vector<Limit> default_customer_limits;  // max_end_user_budget
  boost::json::object default_user_fields;     // max_internal_user_budget and its duration
  boost::json::object default_key_fields;      // default_key_generate_params
  boost::json::object key_field_ceilings;      // upperbound_key_generate_params

  OverloadConfig overload;
  RouterConfig router;
  std::vector<WebhookConfig> webhooks;
  ReconciliationConfig reconciliation;
  ServerConfig server;
  std::shared_ptr<const PriceList> price_list;  // From price_file, else the built-in one.
  std::optional<Micros> retention;              // Of ledger entries. Empty: for ever.
};

}  // namespace weir
