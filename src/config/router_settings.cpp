#include <algorithm>
#include <array>

#include "config/sections.h"

namespace weir::config {
namespace {

constexpr std::int64_t kRetriesMax = 100;

void read_strategy(const Setting& setting, RouterConfig& router) {
  constexpr auto kStrategies = std::to_array<std::pair<std::string_view, Strategy>>({
      {"simple-shuffle", Strategy::shuffle},
      {"least-busy", Strategy::fewest_calls},
      {"usage-based-routing", Strategy::fewest_tokens},
      {"usage-based-routing-v2", Strategy::fewest_tokens},
      {"latency-based-routing", Strategy::quickest},
      {"cost-based-routing", Strategy::cheapest},
  });
  const auto name = setting.text();
  if (!name) return;
  const auto* found =
      std::ranges::find_if(kStrategies, [&](const auto& each) { return each.first == *name; });
  if (found != kStrategies.end()) {
    router.strategy = found->second;
  } else {
    setting.warning(
        "is not simple-shuffle, least-busy, usage-based-routing, latency-based-routing or "
        "cost-based-routing, so simple-shuffle is used");
  }
}

RetryPolicy read_retry_policy(const Setting& setting) {
  Section section{setting};
  const auto retries = [&](std::string_view name) { return section[name].whole(0, kRetriesMax); };
  const RetryPolicy policy{.timed_out = retries("TimeoutErrorRetries"),
                           .throttled = retries("RateLimitErrorRetries"),
                           .failed = retries("InternalServerErrorRetries"),
                           .account = retries("AuthenticationErrorRetries")};
  for (const Setting& other : section.unknown()) {
    if (other.node().is_off()) continue;
    other.warning(
        "is not applied: only timeouts, 429s, server errors and refused keys are retried");
  }
  return policy;
}

void add_fallbacks(const Setting& list, const std::string& model, Fallbacks& fallbacks) {
  for (const Setting& item : list.items()) {
    if (auto name = item.required_text()) fallbacks[model].push_back(std::move(*name));
  }
}

// [{model: [others]}]
void read_fallbacks(const Setting& list, Fallbacks& fallbacks) {
  for (const Setting& item : list.items()) {
    for (const Setting& entry : item.members()) add_fallbacks(entry, entry.node().key, fallbacks);
  }
}

// Either a name or {model: name}.
void read_aliases(const Setting& aliases, RouterConfig& router) {
  for (const Setting& alias : aliases.members()) {
    const Setting model = alias.node().children.empty() ? alias : alias.member("model");
    if (auto name = model.required_text()) router.aliases[alias.node().key] = std::move(*name);
  }
}

}  // namespace

void read_attempt_settings(Section& section, DeploymentConfig& deployment) {
  set_if_given(deployment.retries,
               section["num_retries"].or_else(section["max_retries"]).whole(0, kRetriesMax));
  set_if_given(deployment.timeout, section["timeout"].timeout());
  set_if_given(deployment.stream_timeout, section["stream_timeout"].timeout());
  set_if_given(deployment.connect_timeout, section["connect_timeout"].timeout());
  set_if_given(deployment.first_byte_timeout, section["first_byte_timeout"].timeout());
  set_if_given(deployment.idle_timeout, section["idle_timeout"].timeout());
  set_if_given(deployment.total_timeout, section["total_timeout"].timeout());
}

void read_router_settings(Section& section, Section& library, Draft& draft) {
  // LiteLLM takes these in either section.
  const auto either = [&](std::string_view name) { return section[name].or_else(library[name]); };
  RouterConfig& router = draft.config.router;
  set_if_given(draft.defaults.retries, library["num_retries"].whole(0, kRetriesMax));
  read_attempt_settings(section, draft.defaults);
  draft.default_parallel_requests = section["default_max_parallel_requests"].whole(0, kAmountMax);
  read_strategy(section["routing_strategy"], router);
  router.retry_policy = read_retry_policy(section["retry_policy"]);
  for (const Setting& model : section["model_group_retry_policy"].members()) {
    router.model_retry_policies[model.node().key] = read_retry_policy(model);
  }
  read_aliases(section["model_group_alias"], router);
  set_if_given(router.least_backoff, section["retry_after"].wait());
  set_if_given(router.allowed_fails, either("allowed_fails").whole(0, kAmountMax));
  set_if_given(router.cooldown, either("cooldown_time").wait());
  if (section["disable_cooldowns"].flag().value_or(false)) router.cooldown = Micros{0};
  read_fallbacks(either("fallbacks"), router.fallbacks);
  add_fallbacks(either("default_fallbacks"), "*", router.fallbacks);
  read_fallbacks(either("context_window_fallbacks"), router.context_window_fallbacks);
  read_fallbacks(either("content_policy_fallbacks"), router.content_policy_fallbacks);
  set_if_given(router.max_fallbacks, section["max_fallbacks"].whole(0, 100));
}

}  // namespace weir::config
