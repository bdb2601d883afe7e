#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/time.h"

namespace weir {

// The load, in percent, from which each priority is shed. Critical calls go at 100.
struct ShedSteps {
  int low = 85;
  int normal = 95;
};

// The line of calls that wait for one model.
struct QueueConfig {
  Micros timeout = std::chrono::seconds{30};
  std::int64_t max_waiting = 2000;
  std::int64_t max_waiting_per_tenant = 1000;
};

enum class Strategy : std::uint8_t { shuffle, fewest_calls, fewest_tokens, quickest, cheapest };

// Other models to try in turn, by the pattern of the model that failed.
using Fallbacks = std::map<std::string, std::vector<std::string>, std::less<>>;

// Retries after each kind of failure, in place of a deployment's own number.
struct RetryPolicy {
  std::optional<std::int64_t> timed_out;
  std::optional<std::int64_t> throttled;
  std::optional<std::int64_t> failed;
  std::optional<std::int64_t> account;
};

// LiteLLM's router_settings.
struct RouterConfig {
  Strategy strategy = Strategy::shuffle;
  RetryPolicy retry_policy;
  std::map<std::string, RetryPolicy, std::less<>> model_retry_policies;
  Micros least_backoff{0};
  std::int64_t allowed_fails = 3;             // In a row.
  Micros cooldown = std::chrono::seconds{5};  // 0: no deployment is ever set aside.
  std::map<std::string, std::string, std::less<>> aliases;
  Fallbacks fallbacks;
  Fallbacks context_window_fallbacks;
  Fallbacks content_policy_fallbacks;
  std::int64_t max_fallbacks = 5;
};

}  // namespace weir
