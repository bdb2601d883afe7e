#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "core/time.h"

namespace weir {

// What this node's calls have shown of one deployment. For a wildcard, the worst of its models.
struct DeploymentHealth {
  enum class State : std::uint8_t {
    healthy,
    throttled,  // Calls to it are paused or spaced after a 429.
    failing,    // It has failed more than allowed_fails calls in a row.
  };
  State state = State::healthy;
  std::int64_t in_flight = 0;
  std::int64_t waiting = 0;  // In queues where it is the first deployment.
  std::int64_t failures_in_a_row = 0;
  Micros usual_duration{0};
};

std::string_view name_of(DeploymentHealth::State state);

// By deployment id. One that has had no call may be missing.
using Survey = std::map<std::string, DeploymentHealth, std::less<>>;

}  // namespace weir
