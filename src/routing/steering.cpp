#include "routing/steering.h"

#include "counters/shared_counters.h"
#include "ledger/rollup_buffer.h"

namespace weir {
namespace {

constexpr Micros kFollowWhileCallsWait = std::chrono::milliseconds{10};
constexpr int kLooksPerIdleFollow = 20;

}  // namespace

void steer(Router& router, const Config& config, const Ledger& ledger, Database& db,
           SharedCounters* shared, Time now) {
  const Calendar calendar{config.zone};
  std::vector<Router::Deployment> deployments;
  for (const DeploymentConfig& each : config.deployments) {
    const OwnerId owner = deployment_owner(each.id);
    Nanodollars spent = 0;
    const auto budget = std::ranges::find(each.limits, Unit::usd, &Limit::unit);
    if (budget != each.limits.end()) {
      const auto [start, end] = calendar.window(budget->per, now);
      for (const Rollup& rollup : ledger.usage(db, owner, start, end)) {
        add_money_to(spent, rollup.totals.cost);
      }
      Claim level{.cell = cell_for(*budget, owner, calendar, now), .charge = spent};
      level.cell.from_ledger = false;
      if (shared != nullptr) shared->raise(level, now);
    }
    deployments.push_back({each.id, each.weight, each.order, each.adapts_concurrency, each.limits,
                           spent, shared != nullptr ? owner : kNobody});
  }
  router.configure({config.router, config.overload.queue, config.overload.steps}, deployments,
                   calendar, {now, http::steady_now()});
}

Task<> follow_other_nodes(Router& router, SharedCounters& shared, const Clock& clock) {
  while (true) {
    std::vector<Claim> claims = router.shared_claims(clock.now());
    if (claims.empty()) {
      co_await sleep_for(kLooksPerIdleFollow * kFollowWhileCallsWait);
      continue;
    }
    co_await shared.read(claims, clock.now());
    router.follow(claims, {clock.now(), http::steady_now()});
    int looks = 0;
    do {
      co_await sleep_for(kFollowWhileCallsWait);
    } while (!router.has_waiters() && ++looks < kLooksPerIdleFollow);
  }
}

}  // namespace weir
