#include "api/monitor_routes.h"

#include "api/metrics.h"
#include "api/openapi_route.h"
#include "gateway/gateway.h"
#include "ledger/ledger.h"
#include "protocols/errors.h"
#include "routing/moment.h"

namespace weir::api {
namespace {

json::object load_json(const NodeState& state) {
  json::array signals;
  for (const Signal& signal : state.signals) {
    signals.push_back(
        json::object{{"name", signal.name},
                     {"percent", signal.percent},
                     {"value", signal.value},
                     {"limit", signal.limit ? json::value(*signal.limit) : json::value()}});
  }
  json::array shed;
  for (const Priority priority : state.shed) shed.emplace_back(name_of(priority));
  const ShedSteps steps = state.config->overload.steps;
  return {{"percent", state.load_percent},
          {"shedding", std::move(shed)},
          {"steps", json::object{{"low", steps.low}, {"normal", steps.normal}, {"critical", 100}}},
          {"signals", std::move(signals)}};
}

json::object calls_json(const Gateway& gateway) {
  const CallCounts counts = gateway.stats.gather();
  std::int64_t served = 0;
  std::int64_t failed = 0;
  for (const auto& [deployment, by_protocol] : counts.served) {
    for (const ServedCalls& calls : by_protocol) {
      for (const CallEnd end : kCallEnds) {
        (end == CallEnd::failed ? failed : served) += calls.duration(end).count();
      }
    }
  }
  json::object refused;
  for (const auto& [subject, count] : counts.refused) {
    refused.emplace(code_of(subject.first), 0).first->value().as_int64() += count;
  }
  return {{"in_flight", gateway.load.in_flight()},
          {"served", served},
          {"failed", failed},
          {"refused", std::move(refused)}};
}

json::array queues_json(const NodeState& state) {
  json::array queues;
  for (const auto& [model, count] : state.waiting_by_model()) {
    if (count == 0) continue;
    queues.push_back(json::object{
        {"model", model}, {"waiting", count}, {"limit", state.config->overload.queue.max_waiting}});
  }
  return queues;
}

json::array deployments_json(const NodeState& state) {
  json::array rows;
  for (const auto& [config, health] : state.deployments) {
    rows.push_back(json::object{{"id", config->id},
                                {"model_name", config->model_name},
                                {"provider", config->provider->name},
                                {"model", config->model},
                                {"state", name_of(health.state)},
                                {"in_flight", health.in_flight},
                                {"failures_in_a_row", health.failures_in_a_row},
                                {"usual_seconds", in_seconds(health.usual_duration)}});
  }
  return rows;
}

json::array stores_json(const NodeState& state) {
  json::array rows;
  for (const StoreState& store : state.stores) {
    rows.push_back(json::object{{"name", store.name},
                                {"kind", store.kind},
                                {"healthy", store.healthy},
                                {"backlog", store.backlog}});
  }
  return rows;
}

Task<Result<Reply>> show_load(Call& call, const Monitor& monitor) {
  if (const Result<> checked = call.query().check(); !checked) co_return checked.error();
  const NodeState state = monitor.read();
  co_return json_reply(json::object{{"version", WEIR_VERSION},
                                    {"time", format_time(call.now)},
                                    {"started_at", format_time(state.started_at)},
                                    {"leader", call.services.store.leads()},
                                    {"load", load_json(state)},
                                    {"calls", calls_json(monitor.gateway())},
                                    {"queues", queues_json(state)},
                                    {"deployments", deployments_json(state)},
                                    {"stores", stores_json(state)}});
}

Task<Result<Reply>> show_metrics(Call& call, const Monitor& monitor) {
  const Readings readings{.node = monitor.read(),
                          .calls = monitor.gateway().stats.gather(),
                          .takings = call.services.ledger.takings(),
                          .leads = call.services.store.leads()};
  std::string text;
  Job render = [&] { text = metrics_text(readings); };
  co_await call.background.run(std::move(render));
  co_return text_reply("text/plain; version=0.0.4; charset=utf-8", std::move(text));
}

}  // namespace

void add_monitor_routes(Router& router, const Monitor& monitor) {
  add_deployment_health_route(router, monitor);
  add_openapi_route(router);
  for (const char* path : {"/metrics", "/metrics/"}) {  // LiteLLM's is the second.
    router.add("GET", path, Role::read_only,
               [&](Call& call) { return show_metrics(call, monitor); });
  }
  router.add("GET", "/load", Role::read_only, [&](Call& call) { return show_load(call, monitor); });
}

}  // namespace weir::api
