#include <fmt/core.h>

#include "config/address.h"
#include "config/sections.h"

namespace weir::config {
namespace {

Result<Limit> parse_budget(std::string_view text) {
  if (text.starts_with('$')) text.remove_prefix(1);
  const std::size_t slash = text.find('/');
  const auto amount = parse_decimal(text.substr(0, slash), 9);
  // A shell turns $20/day into 0/day.
  if (slash == std::string_view::npos || !amount || *amount == 0 || *amount > kAmountMax) {
    return invalid("--budget",
                   "must be dollars above 0 and a period, such as 20/day; in a shell, leave out "
                   "the $ or quote it");
  }
  const auto period = Period::parse(text.substr(slash + 1));
  if (!period) return invalid("--budget's period", period.error().message);
  return Limit::make(Unit::usd, *period, *amount);
}

void add_budget(std::string_view text, Config& config, Report& report) {
  const auto budget = parse_budget(text);
  if (!budget) {
    report.error(0, budget.error().message);
    return;
  }
  if (std::erase_if(config.limits, [&](const Limit& own) { return own.same_subject(*budget); }) >
      0) {
    report.warning(0, "--budget replaces the file's limit for the same period");
  }
  config.limits.push_back(*budget);
}

std::string read_key(std::string_view variable, const Draft& draft, Report& report) {
  std::string key = draft.environment.get(variable);
  if (!is_header_text(key)) report.error(0, fmt::format("{} {}", variable, kNotHeaderText));
  return key;
}

// Serves every model that a server has. `source` is where its address came from.
void add_every_model(DeploymentConfig deployment, std::string_view source,
                     const Result<std::string>& base, Draft& draft, Report& report) {
  if (!base) {
    report.error(0, fmt::format("{} {}", source, base.error().message));
    return;
  }
  deployment.model = deployment.model_name;
  deployment.api_base = *base;
  deployment.discover = true;
  add_deployment(std::move(deployment), draft.config);
}

void add_upstream(std::string_view url, Draft& draft, Report& report) {
  DeploymentConfig deployment = draft.defaults;
  deployment.model_name = "*";
  deployment.provider = find_provider("openai");
  deployment.protocols = kEveryProtocol;
  deployment.api_key = read_key("WEIR_UPSTREAM_API_KEY", draft, report);
  add_every_model(std::move(deployment), "--upstream", read_upstream(url), draft, report);
}

// OPENAI_BASE_URL and ANTHROPIC_BASE_URL are not read: they point clients at weir itself.
void add_if_key_is_set(const Provider& provider, std::string pattern, Draft& draft,
                       Report& report) {
  DeploymentConfig deployment = draft.defaults;
  deployment.api_key = read_key(provider.key_variable, draft, report);
  if (deployment.api_key.empty()) return;
  deployment.model_name = std::move(pattern);
  deployment.provider = &provider;
  deployment.protocols = provider.protocols;
  const std::string url = draft.environment.get(provider.base_variable);
  add_every_model(std::move(deployment), provider.base_variable,
                  read_api_base(url.empty() ? provider.default_base : url), draft, report);
}

}  // namespace

void add_outside_sources(const ConfigSources& sources, Draft& draft, Report& report) {
  Config& config = draft.config;
  for (const std::string_view variable : {"WEIR_MASTER_KEY", "LITELLM_MASTER_KEY"}) {
    if (config.master_key.empty()) config.master_key = read_key(variable, draft, report);
  }
  if (config.database_url.empty()) config.database_url = draft.environment.get("DATABASE_URL");
  if (!sources.file) {
    add_deployment({.model_name = "demo", .provider = find_provider("demo"), .model = "demo"},
                   config);
  }
  if (!sources.upstream.empty()) add_upstream(sources.upstream, draft, report);
  if (!sources.file) {
    add_if_key_is_set(*find_provider("openai"), "*", draft, report);
    add_if_key_is_set(*find_provider("anthropic"), "claude-*", draft, report);
  }
  if (!sources.budget.empty()) {
    add_budget(sources.budget, config, report);
    config.zone = absl::LocalTimeZone();
  }
  set_if_given(config.zone, draft.zone);
}

}  // namespace weir::config
