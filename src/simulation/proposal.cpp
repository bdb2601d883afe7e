#include "simulation/proposal.h"

#include "accounts/field_rules.h"
#include "accounts/subscription.h"

namespace weir::simulation {
namespace {

std::string settings_text(const Record& record) {
  return json_text(fields_in(record.kind, record.fields, Place::settings));
}

}  // namespace

Result<Plan> read_proposed_plan(const json::value& fields) {
  if (!fields.is_object()) return invalid("plan", "must be a plan's name or its fields");
  json::object terms = fields.get_object();
  const std::string name{text_in(terms, "name")};
  terms.erase("name");
  terms.erase("source");
  std::vector<Error> problems;
  Plan plan = read_plan(name.empty() ? "proposed" : name, terms, "plan.", problems);
  if (!problems.empty()) return problems.front();
  return plan;
}

std::optional<Scope> owner_scope(std::string_view name) {
  for (const Scope scope : {Scope::key, Scope::user, Scope::team, Scope::customer}) {
    if (name_of(scope) == name) return scope;
  }
  return std::nullopt;
}

Proposal::Proposal(const Config& config, Plan plan) : name_{plan.name} {
  auto with_plan = std::make_shared<Config>(config);
  with_plan->plans[name_] = std::move(plan);
  catalog_.configure(std::move(with_plan));
}

Party Proposal::party_of(const Record& owner, Time now) {
  json::object fields{{"plan", name_}};
  copy_members(owner.fields, {"timezone", "plan_starts_at"}, fields);
  const Calendar calendar = subscription_at(std::move(fields), catalog_, now).calendar;
  const Scope scope = scope_of(owner.kind);
  return {scope, owner.id,
          catalog_.terms(scope, settings_text(owner), &plan(), owner.budget, calendar)};
}

void Proposal::add_budget(const Record& budget) {
  catalog_.publish({budget, settings_text(budget)});
}

}  // namespace weir::simulation
