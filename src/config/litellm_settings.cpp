#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "config/sections.h"
#include "limits/late_use.h"
#include "limits/limit_json.h"

namespace weir::config {
namespace {

namespace json = boost::json;

void add_gateway_limit(const Setting& setting, const Limit& limit, Config& config) {
  if (std::ranges::any_of(config.limits,
                          [&](const Limit& own) { return own.same_subject(limit); })) {
    setting.error("limits the same thing as an entry of limits; keep one of them");
  }
  if (limit.limit == 0) setting.warning("is 0, which admits nothing; remove it for no limit");
  config.limits.push_back(limit);
}

void read_retention(const Setting& setting, Config& config) {
  const auto period = setting.read(read_period);
  if (!period || period->kind == Period::Kind::total) return;
  if (period->length() < kLatestReport) setting.warning("is raised to the minimum, 35 days");
  config.retention = std::max(period->length(), kLatestReport);
}

void read_customer_header(const Setting& setting, Config& config) {
  config.customer_header = absl::AsciiStrToLower(setting.text().value_or(""));
  if (!is_header_name(config.customer_header)) {
    setting.error("must be the name of a header");
  }
}

void read_general(Section& section, Config& config) {
  const Setting master_key = section["master_key"];
  set_if_given(config.master_key, master_key.text());
  if (!is_header_text(config.master_key)) master_key.error(kNotHeaderText);
  set_if_given(config.database_url, section["database_url"].text());
  const Setting parallel = section["global_max_parallel_requests"];
  if (const auto count = parallel.whole(0, kAmountMax)) {
    add_gateway_limit(parallel, Limit::make(Unit::concurrent, {}, *count), config);
  }
  if (const auto mebibytes = section["max_request_size_mb"].number(0.001, 1024)) {
    config.max_body_bytes = static_cast<std::size_t>(*mebibytes * 1024 * 1024);
  }
  set_if_given(config.always_include_stream_usage, section["always_include_stream_usage"].flag());
  read_customer_header(section["user_header_name"], config);
  read_retention(section["maximum_spend_logs_retention_period"], config);
}

void read_budgets(Section& section, Config& config) {
  const Setting budget = section["max_budget"];
  const Period period = section["budget_duration"].read(read_budget_duration).value_or(Period{});
  if (const auto amount = read_dollars(budget)) {
    add_gateway_limit(budget, Limit::make(Unit::usd, period, *amount), config);
  }
  if (const auto amount = read_dollars(section["max_end_user_budget"])) {
    config.default_customer_limits = {Limit::make(Unit::usd, {}, *amount)};
  }
  if (const auto amount = read_dollars(section["max_internal_user_budget"])) {
    config.default_user_fields["max_budget"] = amount_json(*amount, Unit::usd);
  }
  const Setting user_period = section["internal_user_budget_duration"];
  if (user_period.read(read_budget_duration)) {
    config.default_user_fields["budget_duration"] = user_period.json();
  }
}

// Checked here, so that a mistake stops start-up instead of failing every /key/generate.
json::object read_key_fields(Section& section, std::span<const std::string_view> names) {
  json::object fields;
  for (const std::string_view name : names) {
    if (const Setting field = section[name]) fields[name] = field.json();
  }
  std::vector<Error> problems;
  read_limit_fields(fields, section.setting().path() + ".", problems);
  section.setting().errors(problems);
  if (const Setting duration = section["duration"]; duration.read(read_period)) {
    // The API takes 1d but not day, and no duration for a key that lasts.
    const std::string& text = duration.node().text;
    const std::string one = "1" + text.substr(0, text == "month" ? 2 : 1);
    if (text != "total") fields["duration"] = absl::ascii_isdigit(text.front()) ? text : one;
  }
  return fields;
}

void read_key_defaults(Section section, const Unsupported& unsupported, Config& config) {
  json::object& fields = config.default_key_fields;
  fields = read_key_fields(section, kLimitFields);
  if (const Setting models = section["models"]; models.read(read_models)) {
    fields["models"] = models.json();
  }
  if (const Setting metadata = section["metadata"]; metadata.is_mapping()) {
    fields["metadata"] = metadata.json();
  }
  if (const auto team = section["team_id"].text()) fields["team_id"] = *team;
  unsupported.review(section);
}

void read_key_ceilings(Section section, Config& config) {
  constexpr std::array<std::string_view, 5> kNames{"max_budget", "budget_duration", "rpm_limit",
                                                   "tpm_limit", "max_parallel_requests"};
  config.key_field_ceilings = read_key_fields(section, kNames);
  section.refuse_unknown();  // Whatever it is, it is meant to restrict.
}

void read_library(Section& section, const Unsupported& unsupported, Draft& draft) {
  draft.zone = section["timezone"].read(read_zone);
  set_if_given(draft.defaults.timeout, section["request_timeout"].timeout());
  set_if_given(draft.defaults.drop_params, section["drop_params"].flag());
  read_budgets(section, draft.config);
  read_key_defaults(Section{section["default_key_generate_params"]}, unsupported, draft.config);
  read_key_ceilings(Section{section["upperbound_key_generate_params"]}, draft.config);
}

}  // namespace

std::optional<Nanodollars> read_dollars(const Setting& setting) {
  return setting.read([](const json::value& value, std::string_view field) {
    return read_amount(value, Unit::usd, field);
  });
}

void read_litellm_settings(Section& root, const Unsupported& unsupported, Draft& draft,
                           Report& report) {
  Section general{root["general_settings"]};
  Section library{root["litellm_settings"]};
  Section router{root["router_settings"]};
  read_general(general, draft.config);
  read_library(library, unsupported, draft);
  read_router_settings(router, library, draft);
  read_redis_settings(general, router, library, draft, report);
  for (const Section* section : {&general, &library, &router}) unsupported.review(*section);
}

}  // namespace weir::config
