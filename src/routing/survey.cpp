#include "routing/survey.h"

#include "routing/router.h"

namespace weir {
namespace {

// The names of outlets and lanes begin with a deployment's id.
std::string first_deployment(const std::string& name) { return name.substr(0, name.find('\0')); }

// A deployment that is due for a probe has not recovered yet, so the breaker's own verdict won't
// do.
DeploymentHealth::State state_shown(const Outlet& outlet, const RouterConfig& config, Instant now) {
  using enum DeploymentHealth::State;
  if (outlet.breaker().failures() > config.allowed_fails) return failing;
  return outlet.throttle().wait(now) > Micros{0} ? throttled : healthy;
}

}  // namespace

std::string_view name_of(DeploymentHealth::State state) {
  constexpr std::array<std::string_view, 3> kNames{"healthy", "throttled", "failing"};
  return kNames.at(static_cast<std::size_t>(state));
}

Survey Router::survey(Instant now) {
  Survey found;
  const std::scoped_lock lock{mutex_};
  for (const auto& [name, known] : outlets_) {
    const std::shared_ptr<const Outlet> outlet = known.lock();
    if (!outlet) continue;
    DeploymentHealth& health = found[first_deployment(name)];
    health.state = std::max(health.state, state_shown(*outlet, rules_.router, now));
    health.in_flight += outlet->in_flight();
    health.failures_in_a_row = std::max(health.failures_in_a_row, outlet->breaker().failures());
    health.usual_duration = std::max(health.usual_duration, outlet->usual_duration());
  }
  for (const auto& [name, known] : lanes_) {
    if (const auto lane = known.lock()) found[first_deployment(name)].waiting += lane->waiting();
  }
  return found;
}

}  // namespace weir
