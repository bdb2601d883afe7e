#include "api/simulate_routes.h"

#include <absl/cleanup/cleanup.h>

#include <atomic>

#include "api/answer.h"
#include "core/background.h"
#include "routing/models.h"
#include "simulation/ledger_workload.h"
#include "simulation/simulation.h"
#include "simulation/trace_workload.h"

namespace weir::api {
namespace {

constexpr std::size_t kTraceBytesMax = std::size_t{32} << 20U;

struct WhatIf {
  Plan plan;
  simulation::SimulationOptions options;
  simulation::LedgerChoice ledger;
  const json::string* trace = nullptr;
  simulation::TraceOptions trace_options;
};

Result<Plan> plan_named(const Call& call, Database& db, std::string_view name) {
  const std::shared_ptr<const Config> config = call.services.config();
  const auto listed = config->plans.find(name);
  if (listed != config->plans.end()) return listed->second;
  const Result<Record> stored = live_record(db, Kind::plan, name);
  if (!stored) return stored.error();
  return stored_plan(stored->name, stored->fields);
}

Result<> choose_calls(const Call& call, Database& db, Fields& fields,
                      simulation::LedgerChoice& choice) {
  choice.to = fields.time("to").value_or(call.now + Micros{1});
  choice.from = fields.time("from").value_or(std::max(kEpoch, choice.to - std::chrono::days{7}));
  if (choice.from >= choice.to) fields.fail("from", "must be before to");
  choice.on_plan = fields.text("on_plan");
  if (!choice.on_plan.empty()) {
    if (const Result<Plan> plan = plan_named(call, db, choice.on_plan); !plan) return plan.error();
  }
  if (!names_an_owner(fields)) return {};
  const Result<Record> owner = named_owner(db, fields);
  if (!owner) return owner.error();
  choice.owner = owner->id;
  if (!choice.scope && choice.on_plan.empty()) choice.scope = scope_of(owner->kind);
  return {};
}

Result<WhatIf> read_what_if(const Call& call, Database& db) {
  Fields fields = call.fields();
  fields.require({"plan"});
  const json::value* given = fields.value("plan");
  WhatIf what_if{.options = {fields.integer("max_tokens", 1, INT32_MAX),
                             fields.integer("top", 0, simulation::kSimulatedOwnersShownMax)
                                 .value_or(simulation::kSimulatedOwnersShown),
                             call.now}};
  what_if.ledger.scope =
      simulation::owner_scope(fields.choice("scope", {"key", "user", "team", "customer"}));
  if (const json::value* trace = fields.value("trace")) {
    what_if.trace = trace->if_string();
    if (what_if.trace == nullptr) fields.fail("trace", "must be the text of a file");
    what_if.trace_options = {
        what_if.ledger.scope, std::string{fields.text("model")},
        std::string{fields.choice("time_unit", {"s", "ms", "us"})},
        std::string{fields.choice("date_order", {"day_first", "month_first"})}};
  } else if (const Result<> chosen = choose_calls(call, db, fields, what_if.ledger); !chosen) {
    return chosen.error();
  }
  if (const Result<> checked = fields.check(); !checked) return checked.error();
  Result<Plan> plan = given->is_string() ? plan_named(call, db, given->get_string())
                                         : simulation::read_proposed_plan(*given);
  if (!plan) return plan.error();
  what_if.plan = std::move(*plan);
  return what_if;
}

// A simulation may hold millions of calls in memory, so they take turns.
class Simulator {
 public:
  explicit Simulator(const Models& models) : models_{models} {}

  Task<Result<Reply>> serve(Call& call) {
    if (is_busy_.test_and_set()) {
      co_return Error{Cause::overloaded, "Another simulation is running on this node", "",
                      std::chrono::seconds{1}};
    }
    const absl::Cleanup finish = [this] { is_busy_.clear(); };
    co_return co_await run(call);
  }

 private:
  Task<Result<Reply>> run(Call& call) {
    const Services& services = call.services;
    const auto read = [&](Database& db) { return read_what_if(call, db); };
    const Result<WhatIf> what_if = co_await services.store.read(read);
    if (!what_if) co_return what_if.error();
    const std::shared_ptr<const Catalogue> catalogue = models_.catalogue();
    simulation::Proposal proposal{*catalogue->config(), what_if->plan};
    simulation::Workload workload;
    if (what_if->trace == nullptr) {
      const Result<> loaded = co_await read_workload(workload, services.ledger, services.accounts,
                                                     proposal, what_if->ledger, call.now);
      if (!loaded) co_return loaded.error();
    }
    Result<Reply> reply = Error{};
    Job job = [&] { reply = report_on(std::move(workload), *what_if, proposal, *catalogue); };
    co_await thread_.run(std::move(job));
    co_return reply;
  }

  static Result<Reply> report_on(simulation::Workload workload, const WhatIf& what_if,
                                 simulation::Proposal& proposal, const Catalogue& catalogue) {
    if (what_if.trace != nullptr) {
      const Result<> read =
          read_workload(workload, *what_if.trace, proposal, what_if.trace_options);
      if (!read) return read.error();
    }
    const Result<json::object> report =
        simulate(workload, what_if.plan, catalogue, what_if.options);
    if (!report) return report.error();
    return json_reply(*report);
  }

  const Models& models_;
  std::atomic_flag is_busy_;
  Background thread_{1};
};

}  // namespace

void add_simulate_routes(Router& router, const Models& models) {
  const auto simulator = std::make_shared<Simulator>(models);
  router.add("POST", "/simulate", Role::read_only,
             [simulator](Call& call) { return simulator->serve(call); },
             {.max_bytes = kTraceBytesMax});
}

}  // namespace weir::api
