#include "config/unsupported.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "limits/limit_json.h"

namespace weir::config {
namespace {

template <typename... Names>
constexpr auto names(Names... list) {
  return std::array<std::string_view, sizeof...(list)>{list...};
}

// Words that mark a setting as a limit, a price, an access rule or a hook.
constexpr auto kGuardWords = names(
    "limit", "budget", "quota", "plans", "rpm", "tpm", "rpd", "tpd", "itpm", "otpm", "parallel",
    "concurrent", "cost", "price", "upperbound", "guardrail", "policy", "policies", "moderation",
    "injection", "auth", "jwt", "oauth2", "rbac", "permissions", "credential", "callback", "hooks",
    "allowed", "blocked", "banned", "enforce", "enforced", "reject", "master");

// Settings of that kind that have none of those words.
constexpr auto kGuardNames = names(
    "rpm", "tpm", "include", "api_base", "api_key", "mock_response", "team_id", "admin_only_routes",
    "custom_key_generate", "custom_sso", "default_key_generate_params", "default_team_params",
    "default_team_settings", "default_internal_user_params", "key_generation_settings",
    "enable_tag_filtering", "max_request_size_mb", "max_response_size_mb", "post_call_rules",
    "pre_call_rules", "user_header_name", "user_header_mappings", "timezone");

// Settings that look like guards, but whose absence loosens nothing.
constexpr auto kHarmless =
    names("allowed_openai_params", "budget_duration", "database_connection_pool_limit",
          "proxy_budget_rescheduler_min_time", "proxy_budget_rescheduler_max_time",
          "token_rate_limit_type", "soft_budget", "disable_end_user_cost_tracking",
          "disable_reset_budget", "cost_discount_config", "callback_settings");

constexpr auto kRouting = names("routing_strategy_args", "allowed_fails_policy");

bool contains(std::span<const std::string_view> list, std::string_view name) {
  return std::ranges::find(list, name) != list.end();
}

bool is_guard(std::string_view name) {
  if (!closest_name(name, kGuardNames).empty()) return true;
  const std::vector<std::string> words =
      absl::StrSplit(absl::AsciiStrToLower(std::string{name}), absl::ByAnyChar("_-. "));
  // A short word is one slip away from too many others: host and cost.
  return std::ranges::any_of(words, [](const std::string& word) {
    return word.size() < 5 ? contains(kGuardWords, word) : !closest_name(word, kGuardWords).empty();
  });
}

bool holds_guard(const Node& node) {
  return is_guard(node.key) || std::ranges::any_of(node.children, holds_guard);
}

void refuse(const Setting& setting, std::string_view suggestion) {
  setting.error(fmt::format(
      "is not supported, and ignoring it could loosen access or spending{} To start without it, "
      "add {} to ignore_settings",
      suggestion.empty() ? "." : suggestion, setting.node().key));
}

void judge(const Setting& setting, std::span<const std::string_view> known) {
  const std::string& name = setting.node().key;
  const std::string suggestion = suggest_name(name, known);
  if (contains(kRouting, name)) {
    setting.warning(
        "is not applied: allowed_fails holds for every kind of failure, and "
        "strategies take no arguments");
  } else if (!setting.node().is_off() && !contains(kHarmless, name) &&
             (is_guard(name) || is_guard(closest_name(name, known)))) {
    refuse(setting, suggestion);
  } else {
    setting.warning("is not supported and has no effect" + suggestion);
  }
}

}  // namespace

Unsupported::Unsupported(const Setting& ignore_settings) {
  for (const Setting& item : ignore_settings.items()) {
    if (auto name = item.required_text()) ignored_.insert(std::move(*name));
  }
}

bool Unsupported::is_ignored(const Setting& setting) const {
  return ignored_.contains(setting.node().key) || ignored_.contains(setting.path());
}

void Unsupported::review(const Section& section) const {
  for (const Setting& setting : section.unknown()) {
    if (!is_ignored(setting)) judge(setting, section.known());
  }
}

void Unsupported::review_root(const Section& root) const {
  for (const Setting& setting : root.unknown()) {
    if (is_ignored(setting)) continue;
    const Node& node = setting.node();
    const std::string suggestion = suggest_name(node.key, root.known());
    // A block that only lends its contents through an anchor is judged where they are used.
    const bool is_template =
        node.key.starts_with("x-") ||
        (!is_guard(node.key) &&
         (node.anchored || std::ranges::any_of(node.children, &Node::anchored)));
    if (suggestion.empty() && is_template) continue;
    if (!suggestion.empty() || std::ranges::any_of(node.children, holds_guard)) {
      refuse(setting, suggestion);
    } else {
      judge(setting, root.known());
    }
  }
}

}  // namespace weir::config
