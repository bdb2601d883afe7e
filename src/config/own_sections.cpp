#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <algorithm>

#include "config/address.h"
#include "config/sections.h"
#include "limits/limit_json.h"

namespace weir::config {
namespace {

void check_plan_exists(const Setting& reference, const std::string& name, const Config& config) {
  if (config.plans.contains(name)) return;
  std::vector<std::string_view> names;
  names.reserve(config.plans.size());
  for (const auto& [known, plan] : config.plans) names.emplace_back(known);
  reference.error("names a plan that is not under plans" + suggest_name(name, names));
}

void read_plans(const Setting& section, Config& config) {
  constexpr std::size_t kPlansMax = 1000;
  const std::vector<Setting> entries = section.members();
  if (entries.size() > kPlansMax) {
    section.error(fmt::format("must have at most {} entries", kPlansMax));
    return;
  }
  for (const Setting& entry : entries) {
    const std::string& name = entry.node().key;
    if (name.empty()) entry.error("needs a name");
    const boost::json::object fields =
        entry.is_mapping() ? entry.json().as_object() : boost::json::object{};
    std::vector<Error> problems;
    config.plans[name] = read_plan(name, fields, entry.path() + ".", problems);
    entry.errors(problems);
  }
  for (const Setting& entry : entries) {
    const std::string& next = config.plans[entry.node().key].after_expiry;
    if (!next.empty()) check_plan_exists(entry.member("after_expiry"), next, config);
  }
}

void read_default_plans(Section section, Config& config) {
  for (const Scope scope : {Scope::key, Scope::user, Scope::team, Scope::customer}) {
    const Setting setting = section[name_of(scope)];
    if (const auto name = setting.text()) {
      check_plan_exists(setting, *name, config);
      config.default_plans[scope] = *name;
    }
  }
  section.refuse_unknown();
}

void read_overload(Section section, OverloadConfig& overload) {
  set_if_given(overload.max_in_flight, section["max_in_flight"].whole(1, 1'000'000'000));
  set_if_given(overload.steps.low, section["shed_low_above"].whole(0, 100));
  set_if_given(overload.steps.normal, section["shed_normal_above"].whole(0, 100));
  if (const auto mebibytes = section["max_buffered_mb"].whole(1, 1'000'000'000)) {
    overload.max_buffered_bytes = *mebibytes * 1024 * 1024;
  }
  QueueConfig& queue = overload.queue;
  set_if_given(queue.timeout, section["queue_timeout"].wait());
  set_if_given(queue.max_waiting, section["max_queued"].whole(0, 1'000'000));
  set_if_given(queue.max_waiting_per_tenant, section["max_queued_per_tenant"].whole(1, 1'000'000));
  if (overload.steps.low > overload.steps.normal) {
    section["shed_low_above"].error("must not be above shed_normal_above (by default 85 and 95)");
  }
  section.refuse_unknown();
}

std::string read_webhook_secret(const Setting& setting) {
  constexpr std::string_view kPrefix = "whsec_";
  std::string secret = setting.text().value_or("");
  if (!secret.starts_with(kPrefix)) return secret;
  std::string decoded;
  if (!absl::Base64Unescape(secret.substr(kPrefix.size()), &decoded) || decoded.empty()) {
    setting.error("must be base64 after whsec_");
  }
  return decoded;
}

void read_webhook(Section section, Config& config) {
  const Setting url = section["url"];
  WebhookConfig webhook{.url = url.required_text().value_or(""),
                        .secret = read_webhook_secret(section["secret"])};
  const Setting format = section["format"];
  const std::string format_name = format.text().value_or("standard");
  if (format_name == "slack") {
    webhook.format = WebhookConfig::Format::slack;
  } else if (format_name != "standard") {
    format.error("must be standard or slack");
  }
  section.refuse_unknown();
  if (webhook.url.empty()) return;
  if (const auto checked = check_url(webhook.url)) {
    config.webhooks.push_back(std::move(webhook));
  } else if (webhook.url.ends_with("://…")) {
    url.warning("is a placeholder, so no alert is sent to it");
  } else {
    url.error(checked.error().message);
  }
}

void read_alerts(Section section, Config& config) {
  for (const Setting& item : section["webhooks"].items()) {
    if (item.is_mapping()) read_webhook(Section{item}, config);
  }
  set_if_given(config.warn_at, section["warn_at"].read(read_warn_at));
  section.refuse_unknown();
}

void read_reconciliation(Section section, ReconciliationConfig& reconciliation) {
  const Setting every = section["every"];
  if (every && every.node().text == "never") {
    reconciliation.every.reset();
  } else if (const auto period = every.read(read_period)) {
    if (period->kind == Period::Kind::total) every.error("must be a duration such as 6h, or never");
    reconciliation.every = period->length();
  }
  set_if_given(reconciliation.tolerance_percent, section["tolerance_percent"].number(0, 100));
  set_if_given(reconciliation.tolerance_cost, read_dollars(section["tolerance_usd"]));
  section.refuse_unknown();
}

std::string read_path(const Setting& setting, const std::filesystem::path& folder) {
  const auto name = setting.text();
  if (!name) return "";
  std::error_code unused;
  if (std::filesystem::is_regular_file(folder / *name, unused)) return folder / *name;
  setting.error("names no file; a relative path starts at this file's folder");
  return "";
}

void read_server(Section section, const std::filesystem::path& folder, ServerConfig& server) {
  const Setting certificate = section["certificate_file"];
  const Setting key = section["key_file"];
  if (certificate && !key) certificate.error("needs key_file too");
  if (key && !certificate) key.error("needs certificate_file too");
  server.certificate_file = read_path(certificate, folder);
  server.key_file = read_path(key, folder);
  set_if_given(server.read_timeout, section["read_timeout"].timeout());
  set_if_given(server.write_timeout, section["write_timeout"].timeout());
  set_if_given(server.idle_timeout, section["idle_timeout"].timeout());
  set_if_given(server.drain_timeout, section["drain_timeout"].wait());
  set_if_given(server.hold_wait, section["hold_wait"].wait());
  set_if_given(server.pacing_wait, section["pacing_wait"].wait());
  set_if_given(server.log_calls, section["log_calls"].flag());
  section.refuse_unknown();
}

std::shared_ptr<const PriceList> read_prices(const Setting& setting,
                                             const std::filesystem::path& folder) {
  constexpr std::size_t kMebibytesMax = 32;
  const std::string path = read_path(setting, folder);
  if (path.empty()) return PriceList::built_in();
  const auto text = read_file(path, kMebibytesMax);
  if (!text) {
    setting.error(text.error().message);
    return nullptr;
  }
  const auto prices = PriceList::parse(*text);
  if (!prices) setting.error("cannot be used: " + prices.error().message);
  return prices ? *prices : nullptr;
}

}  // namespace

void read_own_sections(Section& root, Draft& draft) {
  Config& config = draft.config;
  const Setting limits = root["limits"];
  std::vector<Error> problems;
  config.limits = read_limits(limits.json(), limits.path(), problems);
  limits.errors(problems);
  read_plans(root["plans"], config);
  read_default_plans(Section{root["default_plans"]}, config);
  read_overload(Section{root["overload"]}, config.overload);
  read_alerts(Section{root["alerts"]}, config);
  read_reconciliation(Section{root["reconciliation"]}, config.reconciliation);
  read_server(Section{root["server"]}, draft.folder, config.server);
  config.price_list = read_prices(root["price_file"], draft.folder);
}

}  // namespace weir::config
