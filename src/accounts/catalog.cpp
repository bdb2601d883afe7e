#include "accounts/catalog.h"

#include <fmt/compile.h>

#include <algorithm>

#include "accounts/presets.h"
#include "limits/claim.h"

namespace weir {
namespace {

// Each of `more` takes the place of a limit on the same thing.
void overlay(std::vector<Limit>& limits, const std::vector<Limit>& more) {
  std::erase_if(limits, [&](const Limit& limit) {
    return std::ranges::any_of(more, [&](const Limit& other) { return other.same_subject(limit); });
  });
  limits.insert(limits.end(), more.begin(), more.end());
}

void add_defaults(std::vector<Limit>& limits, const std::vector<Limit>& defaults) {
  for (const Limit& fallback : defaults) {
    const auto replaces = [&](const Limit& limit) {
      return limit.unit == fallback.unit && limit.mode == fallback.mode && limit.models.empty() &&
             !limit.per_session;
    };
    if (std::ranges::none_of(limits, replaces)) limits.push_back(fallback);
  }
}

// LiteLLM has three special names in such a list.
void restrict_models(Terms& terms, std::vector<std::string> models) {
  if (std::erase(models, "no-default-models") > 0) terms.models_only_in_team = true;
  const bool all =
      std::erase(models, "all-proxy-models") + std::erase(models, "all-team-models") > 0;
  if (!all && !models.empty()) terms.model_lists.push_back(std::move(models));
}

// A key_type only ever takes rights away, as in LiteLLM.
void read_roles(Terms& terms, const json::object& settings) {
  const auto* named = std::ranges::find(kRoleNames, text_in(settings, "role"));
  if (named != kRoleNames.end()) terms.role = static_cast<Role>(named - kRoleNames.begin());
  const std::string_view user_role = text_in(settings, "user_role");
  if (user_role == "proxy_admin") terms.role = Role::admin;
  if (user_role == "proxy_admin_viewer") terms.role = Role::read_only;

  const std::string_view key_type = text_in(settings, "key_type");
  if (key_type == "llm_api") terms.highest_role = Role::caller;
  if (key_type == "read_only") terms.highest_role = Role::read_only;
  if (key_type == "read_only" || key_type == "management") terms.model_lists.emplace_back();
}

}  // namespace

Plan stored_plan(std::string name, const json::object& fields) {
  std::vector<Error> other_fields;
  return read_plan(std::move(name), fields, "", other_fields);
}

void Catalog::configure(std::shared_ptr<const Config> config) {
  config_ = std::move(config);
  config_edition_ = ++edition_;
}

bool Catalog::publish(const Essentials& record) {
  const bool is_plan = record.kind == Kind::plan;
  const bool existed = (is_plan ? plans_.erase(record.name) : budgets_.erase(record.id)) > 0;
  if (!record.deleted) {
    Listed& listed = is_plan ? plans_[record.name] : budgets_[record.id];
    listed = {stored_plan(record.name, stored_object(record.settings)), record.revision};
  }
  if (existed) ++edition_;
  return existed;
}

const Plan* Catalog::find_plan(std::string_view name) const {
  if (const auto found = config_->plans.find(name); found != config_->plans.end()) {
    return &found->second;
  }
  const auto found = plans_.find(name);
  return found == plans_.end() ? nullptr : &found->second.plan;
}

std::int64_t Catalog::revision_of(const Plan* plan) const {
  const auto listed = plan == nullptr ? plans_.end() : plans_.find(plan->name);
  return listed == plans_.end() ? 0 : listed->second.revision;
}

std::int64_t Catalog::revision_of_budget(OwnerId budget) const {
  const auto listed = budgets_.find(budget);
  return listed == budgets_.end() ? 0 : listed->second.revision;
}

std::shared_ptr<const Terms> Catalog::terms(Scope scope, const std::string& settings,
                                            const Plan* plan, OwnerId budget,
                                            const Calendar& calendar) {
  if (shared_terms_.size() >= sweep_at_) {
    absl::erase_if(shared_terms_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * shared_terms_.size() + 64;
  }
  const std::string_view plan_name = plan == nullptr ? "" : std::string_view{plan->name};
  std::weak_ptr<const Terms>& known = shared_terms_[fmt::format(
      FMT_COMPILE("{} {} {} {} {} {} {} {}{}"), static_cast<int>(scope), config_edition_,
      revision_of(plan), revision_of_budget(budget), calendar.zone.name(),
      calendar.anchor ? *calendar.anchor - absl::CivilDay{1} : 0, plan_name.size(), plan_name,
      settings)];
  if (auto terms = known.lock()) return terms;
  const auto listed = budgets_.find(budget);
  auto terms = std::make_shared<Terms>(
      make_terms(scope, settings, plan, listed == budgets_.end() ? nullptr : &listed->second.plan));
  terms->calendar = calendar;
  terms->fingerprint = fingerprint_of(terms->limits, calendar);
  known = terms;
  return terms;
}

Terms Catalog::make_terms(Scope scope, const std::string& settings, const Plan* plan,
                          const Plan* budget) const {
  const json::object fields = stored_object(settings);
  const Plan own = stored_plan("", fields);
  Terms terms{.warn_at = config_->warn_at, .settings = settings};
  if (scope == Scope::gateway) terms.limits = config_->limits;
  if (plan != nullptr) terms.plan = plan->name;
  for (const Plan* layer : {plan, budget, &own}) {
    if (layer == nullptr) continue;
    if (layer == &own) lower_to_ceilings(fields, own.limits, terms.limits);
    overlay(terms.limits, layer->limits);
    restrict_models(terms, layer->models);
    terms.controls.overlay(layer->controls);
    if (layer->priority) terms.priority = layer->priority;
    if (layer->weight) terms.weight = layer->weight;
    if (!layer->warn_at.empty()) terms.warn_at = layer->warn_at;
  }
  if (scope == Scope::customer) add_defaults(terms.limits, config_->default_customer_limits);
  read_roles(terms, fields);
  return terms;
}

Scope scope_of(Kind kind) {
  constexpr std::array kScopes{Scope::key, Scope::user, Scope::team, Scope::customer};
  return kScopes.at(static_cast<std::size_t>(kind));
}

}  // namespace weir
