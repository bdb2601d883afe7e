#include "simulation/simulation.h"

#include <algorithm>

#include "routing/model_facts.h"
#include "simulation/findings.h"
#include "simulation/replay.h"

namespace weir::simulation {
namespace {

bool lacks_a_price(const Subject& subject) {
  const auto is_in_dollars = [](const Limit& limit) { return limit.unit == Unit::usd; };
  const auto has_no_price = [](const PastCall& call) {
    return call.cost < 0 && call.model->empty();
  };
  return std::ranges::any_of(subject.party.terms->limits, is_in_dollars) &&
         std::ranges::any_of(subject.calls, has_no_price);
}

bool lacks_a_model(const Subject& subject) {
  const Terms& terms = *subject.party.terms;
  const auto names_models = [](const Limit& limit) { return !limit.models.empty(); };
  const auto has_no_model = [](const PastCall& call) { return call.model->empty(); };
  return (!terms.model_lists.empty() || std::ranges::any_of(terms.limits, names_models)) &&
         std::ranges::any_of(subject.calls, has_no_model);
}

// Those that depend on a prompt's text, which no record holds.
json::array settings_left_out(const Plan& plan) {
  json::array names;
  if (plan.controls.max_context_tokens) names.emplace_back("max_context_tokens");
  if (plan.controls.prompt_caching.value_or(false)) names.emplace_back("prompt_caching");
  return names;
}

}  // namespace

Result<json::object> simulate(Workload& workload, const Plan& plan, const Catalogue& catalogue,
                              const SimulationOptions& options) {
  std::map<const std::string*, ModelFacts> facts;
  const auto facts_of = [&](const std::string& model) -> const ModelFacts& {
    const auto [place, is_new] = facts.try_emplace(&model);
    if (is_new && !model.empty()) place->second = facts_of_model(catalogue, model);
    return place->second;
  };
  const ServerConfig& server = catalogue.config()->server;
  const Assumptions assumptions{options.max_tokens, server.hold_wait, server.pacing_wait,
                                options.now, facts_of};
  Findings findings{workload};
  for (auto& [id, each] : workload.subjects) {
    Subject& subject = each;
    if (lacks_a_price(subject) || lacks_a_model(subject)) {
      return invalid("model",
                     "is needed: the plan names models or has a limit in dollars, and "
                     "the trace does not say which model was called");
    }
    replay(subject, assumptions, [&](const PastCall& call, const Fate& fate) {
      if (call.arrival >= workload.reported_from) findings.note(subject, call, fate);
    });
  }
  json::object report = findings.report(options.top);
  report["plan"] = plan.name;
  report["skipped"] = workload.skipped;
  report["not_simulated"] = settings_left_out(plan);
  return report;
}

}  // namespace weir::simulation
