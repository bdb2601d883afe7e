#include "config/plan.h"

#include <boost/json/value.hpp>
#include <cmath>
#include <set>

#include "limits/limit_json.h"

namespace weir {
namespace {

namespace json = boost::json;

std::string_view text_of(const json::value& value) {
  return value.is_string() ? std::string_view{value.get_string()} : "";
}

Result<Priority> read_priority(const json::value& value, std::string_view field) {
  if (const auto priority = parse_priority(text_of(value))) return *priority;
  return invalid(field, "must be low, normal or critical");
}

Result<std::string> read_plan_name(const json::value& value, std::string_view field) {
  if (!value.is_string()) return invalid(field, "must be a plan's name");
  return std::string{text_of(value)};
}

Result<bool> read_flag(const json::value& value, std::string_view field) {
  if (!value.is_bool()) return invalid(field, "must be true or false");
  return value.get_bool();
}

template <typename T>
json::value or_null(const std::optional<T>& value) {
  return value ? json::value(*value) : json::value();
}

}  // namespace

Result<std::int64_t> read_token_count(const json::value& value, std::string_view field) {
  constexpr std::int64_t kMost = 1'000'000'000;
  auto count = read_amount(value, Unit::tokens, field);
  if (count && *count >= 1 && *count <= kMost) return count;
  return invalid(field, "must be a whole number from 1 to 1000000000");
}

Result<int> read_weight(const json::value& value, std::string_view field) {
  const double weight = value.is_number() ? value.to_number<double>() : -1;
  if (weight < 0 || weight > 1) return invalid(field, "must be a number from 0 to 1");
  return static_cast<int>(std::lround(weight * 1000));
}

Result<double> read_share(const json::value& value, std::string_view field) {
  const double weight = value.is_number() ? value.to_number<double>() : 0;
  if (weight < 0.001 || weight > 1000) return invalid(field, "must be a number from 0.001 to 1000");
  return weight;
}

Result<absl::TimeZone> read_zone(const json::value& value, std::string_view field) {
  auto zone = parse_zone(text_of(value));
  if (!zone) return invalid(field, zone.error().message);
  return zone;
}

Result<std::vector<int>> read_warn_at(const json::value& value, std::string_view field) {
  constexpr std::string_view kWrong = "must be a list of whole percentages from 1 to 100";
  if (!value.is_array()) return invalid(field, kWrong);
  std::set<int> thresholds;
  for (const json::value& item : value.get_array()) {
    const auto percent = read_amount(item, Unit::requests, field);
    if (!percent || *percent < 1 || *percent > 100) return invalid(field, kWrong);
    thresholds.insert(static_cast<int>(*percent));
  }
  return std::vector<int>{thresholds.begin(), thresholds.end()};
}

Plan read_plan(std::string name, const json::object& fields, std::string_view prefix,
               std::vector<Error>& problems) {
  Plan plan{.name = std::move(name), .limits = read_limit_fields(fields, prefix, problems)};
  std::vector<std::string_view> known{kLimitFields.begin(), kLimitFields.end()};
  const auto read = [&](std::string_view field, auto reader, auto& target) {
    known.push_back(field);
    const json::value* value = fields.if_contains(field);
    if (value == nullptr || value->is_null()) return;
    auto result = reader(*value, std::string{prefix}.append(field));
    if (result) {
      target = std::move(*result);
    } else {
      problems.push_back(result.error());
    }
  };
  read("models", read_models, plan.models);
  read("priority", read_priority, plan.priority);
  read("weight", read_share, plan.weight);
  read("timezone", read_zone, plan.zone);
  read("warn_at", read_warn_at, plan.warn_at);
  read("after_expiry", read_plan_name, plan.after_expiry);
  Controls& controls = plan.controls;
  read("default_output_tokens", read_token_count, controls.default_output_tokens);
  read("max_output_tokens", read_token_count, controls.max_output_tokens);
  read("max_context_tokens", read_token_count, controls.max_context_tokens);
  read("prompt_caching", read_flag, controls.prompt_caching);
  read("cached_token_weight", read_weight, controls.cached_token_permille);
  refuse_unknown_fields(fields, prefix, known, problems);
  return plan;
}

json::object plan_json(const Plan& plan) {
  json::array limits;
  for (const Limit& limit : plan.limits) limits.emplace_back(limit_json(limit));
  json::object object;
  object["limits"] = std::move(limits);
  object["models"] = json::array(plan.models.begin(), plan.models.end());
  object["priority"] = plan.priority ? json::value(name_of(*plan.priority)) : nullptr;
  object["weight"] = or_null(plan.weight);
  object["timezone"] = plan.zone ? json::value(plan.zone->name()) : nullptr;
  object["warn_at"] = json::array(plan.warn_at.begin(), plan.warn_at.end());
  object["after_expiry"] = plan.after_expiry.empty() ? nullptr : json::value(plan.after_expiry);
  const Controls& controls = plan.controls;
  object["default_output_tokens"] = or_null(controls.default_output_tokens);
  object["max_output_tokens"] = or_null(controls.max_output_tokens);
  object["max_context_tokens"] = or_null(controls.max_context_tokens);
  object["prompt_caching"] = or_null(controls.prompt_caching);
  const std::optional<int> permille = controls.cached_token_permille;
  object["cached_token_weight"] = permille ? json::value(*permille / 1000.0) : json::value();
  return object;
}

}  // namespace weir
