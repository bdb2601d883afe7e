#include "api/node_state.h"

#include "gateway/gateway.h"
#include "routing/router.h"

namespace weir::api {
namespace {

std::vector<Signal> named_signals(const LoadSignals& signals) {
  const auto [calls, bytes, descriptors, loop, ledger] = signal_percents(signals);
  const auto share = [](std::string_view name, int percent, Share of) {
    return Signal{name, percent, static_cast<double>(of.used), static_cast<double>(of.limit)};
  };
  return {share("calls", calls, signals.calls),
          share("buffered_bytes", bytes, signals.buffered_bytes),
          share("descriptors", descriptors, signals.descriptors),
          {"loop_lag_seconds", loop, in_seconds(signals.loop_lag)},
          {"ledger_lag_seconds", ledger, in_seconds(signals.ledger_lag)}};
}

}  // namespace

std::map<std::string_view, std::int64_t> NodeState::waiting_by_model() const {
  std::map<std::string_view, std::int64_t> waiting;
  for (const Deployment& each : deployments)
    waiting[each.config->model_name] += each.health.waiting;
  return waiting;
}

Monitor::Monitor(Gateway& gateway, std::function<std::vector<StoreState>()> stores)
    : gateway_{gateway}, stores_{std::move(stores)}, started_at_{gateway.clock.now()} {}

NodeState Monitor::read() const {
  NodeState state{.config = gateway_.models.catalogue()->config(), .started_at = started_at_};
  Load::Reading load = gateway_.load.read(state.config->overload);
  state.load_percent = load_percent(load.signals);
  state.signals = named_signals(load.signals);
  state.shed = std::move(load.shed);
  Survey survey = gateway_.models.router().survey(http::steady_now());
  for (const DeploymentConfig& deployment : state.config->deployments) {
    state.deployments.push_back({&deployment, survey[deployment.id]});
  }
  state.stores = stores_();
  if (const auto* shared = gateway_.quota.counters().shared()) state.redis = shared->health();
  return state;
}

}  // namespace weir::api
