#include "routing/steering.h"

#include "ledger/rollup_buffer.h"

namespace weir {

void steer(Router& router, const Config& config, const Ledger& ledger, Database& db, Time now) {
  const Calendar calendar{config.zone};
  std::vector<Router::Deployment> deployments;
  for (const DeploymentConfig& each : config.deployments) {
    Nanodollars spent = 0;
    const auto budget = std::ranges::find(each.limits, Unit::usd, &Limit::unit);
    if (budget != each.limits.end()) {
      const auto [start, end] = calendar.window(budget->per, now);
      for (const Rollup& rollup : ledger.usage(db, deployment_owner(each.id), start, end)) {
        spent += rollup.totals.cost;
      }
    }
    deployments.push_back(
        {each.id, each.weight, each.order, each.adapts_concurrency, each.limits, spent});
  }
  router.configure({config.router, config.overload.queue, config.overload.steps}, deployments,
                   calendar, {now, http::steady_now()});
}

}  // namespace weir
