#include "api/monitor_routes.h"
#include "api/routes.h"
#include "config/config.h"
#include "core/background.h"
#include "counters/shared_counters.h"
#include "storage/store.h"

namespace weir::api {
namespace {

// Members are picked one by one, so that no secret can come along.
json::object endpoint_of(const DeploymentConfig& deployment) {
  return {{"model", std::string{deployment.provider->name} + "/" + deployment.model},
          {"api_base", text_or_null(deployment.api_base)},
          {"api_version", text_or_null(deployment.api_version)}};
}

json::object model_row(const DeploymentConfig& deployment, const Config& config, Time now) {
  const std::string& model =
      deployment.base_model.empty() ? deployment.model : deployment.base_model;
  const ModelFacts listed = config.price_list->find(deployment.provider->price_id, model);
  const auto size = [](std::int64_t configured, std::int64_t published) {
    const std::int64_t tokens = configured > 0 ? configured : published;
    return tokens > 0 ? json::value(tokens) : json::value();
  };
  const json::value output = size(deployment.max_output_tokens, listed.max_output_tokens);
  json::object info{{"id", deployment.id},
                    {"db_model", false},
                    {"key", model},
                    {"litellm_provider", deployment.provider->name},
                    {"max_tokens", output},
                    {"max_input_tokens", size(deployment.context_tokens, listed.context_tokens)},
                    {"max_output_tokens", output}};
  const std::shared_ptr<const Tariff> tariff = override_tariff(listed.tariff, deployment.prices);
  for (const auto& [name, member] : {std::pair{"input_cost_per_token", &Price::input},
                                     {"output_cost_per_token", &Price::output},
                                     {"cache_read_input_token_cost", &Price::cached},
                                     {"cache_creation_input_token_cost", &Price::cache_write}}) {
    info[name] = nullptr;
    if (tariff) info[name] = static_cast<double>(tariff->price(0, {.time = now}).*member) / 1e18;
  }
  return {{"model_name", deployment.model_name},
          {"litellm_params", endpoint_of(deployment)},
          {"model_info", std::move(info)}};
}

Task<Result<Reply>> model_info(Call& call) {
  const std::string_view id = text_in(call.parameters, "litellm_model_id");
  const std::shared_ptr<const Config> config = call.services.config();
  const bool is_operator = call.caller.acts_as(Role::read_only);
  json::array rows;
  Job look_up = [&] {
    for (const DeploymentConfig& deployment : config->deployments) {
      if (!id.empty() && id != deployment.id) continue;
      if (!is_operator && !call.caller.may_use(deployment.model_name)) continue;
      json::object row = model_row(deployment, *config, call.now);
      if (!is_operator)
        row["litellm_params"] = json::object{{"model", endpoint_of(deployment).at("model")}};
      rows.push_back(std::move(row));
    }
  };
  co_await call.background.run(std::move(look_up));
  if (rows.empty() && !id.empty())
    co_return invalid("litellm_model_id", "is not a known deployment");
  co_return json_reply(json::object{{"data", std::move(rows)}});
}

// No model is called, since that would cost money outside the ledger.
Task<Result<Reply>> deployments(Call& call, const Monitor& monitor) {
  const std::string_view model = text_in(call.parameters, "model");
  const std::string_view id = text_in(call.parameters, "model_id");
  const NodeState node = monitor.read();
  json::array healthy;
  json::array unhealthy;
  for (const auto& [config, health] : node.deployments) {
    if ((!model.empty() && model != config->model_name) || (!id.empty() && id != config->id))
      continue;
    json::object endpoint = endpoint_of(*config);
    const bool fails = health.state == DeploymentHealth::State::failing;
    if (fails)
      endpoint["error"] =
          "Its last " + std::to_string(health.failures_in_a_row) + " attempts failed";
    (fails ? unhealthy : healthy).push_back(std::move(endpoint));
  }
  co_return json_reply(json::object{{"healthy_endpoints", healthy},
                                    {"unhealthy_endpoints", unhealthy},
                                    {"healthy_count", healthy.size()},
                                    {"unhealthy_count", unhealthy.size()},
                                    {"probed", false}});
}

Reply liveness(const Call& /*call*/) { return json_reply("I'm alive!"); }

// Every node loses a shared store at once, so a 503 would have an orchestrator remove them all.
Reply readiness(const Call& call) {
  const Store& store = call.services.store;
  const bool is_ready = call.services.admits_calls();
  bool is_whole = store.healthy();
  json::object body{{"status", "unhealthy"}, {"db", is_whole ? "connected" : "failing"}};
  if (const SharedCounters* shared = call.services.shared_counters) {
    const SharedCounters::State state = shared->state();
    body["redis"] = name_of(state);
    is_whole &= state != SharedCounters::State::away;
  }
  if (is_ready) body["status"] = is_whole ? "healthy" : "degraded";
  Reply reply = json_reply(body);
  if (!is_ready) reply.status = 503;
  return reply;
}

Handler at_once(Reply (*answer)(const Call&)) {
  return [answer](Call& call) -> Task<Result<Reply>> { co_return answer(call); };
}

}  // namespace

void add_deployment_health_route(Router& router, const Monitor& monitor) {
  router.add("GET", "/health", Role::read_only,
             [&](Call& call) { return deployments(call, monitor); });
}

void add_health_routes(Router& router) {
  router.add("GET", "/health/liveliness", kAnyone, at_once(liveness));
  router.add("GET", "/health/liveness", kAnyone, at_once(liveness));
  router.add("GET", "/health/readiness", kAnyone, at_once(readiness));
  router.add("GET", "/model/info", Role::caller, model_info);
  router.add("GET", "/v1/model/info", Role::caller, model_info);
}

}  // namespace weir::api
