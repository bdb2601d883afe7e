#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "counters/shared_counters.h"
#include "overload/load.h"
#include "routing/survey.h"

namespace weir {

struct Gateway;

namespace api {

// A place where the node keeps state.
struct StoreState {
  std::string name;  // "database", "counters" or "spool".
  std::string kind;  // "sqlite", "postgresql", "memory", "redis" or "file".
  bool healthy = true;
  std::int64_t backlog = 0;  // What waits to be written to it, or from it.
};

// One of the things that make up the load.
struct Signal {
  std::string_view name;
  int percent = 0;
  double value = 0;
  std::optional<double> limit;  // A delay has none.
};

// One node at one moment, as /load and /metrics both show it.
struct NodeState {
  struct Deployment {
    const DeploymentConfig* config = nullptr;
    DeploymentHealth health;
  };

  std::shared_ptr<const Config> config;
  Time started_at;
  int load_percent = 0;
  std::vector<Signal> signals;
  std::vector<Priority> shed;
  std::vector<Deployment> deployments;
  std::vector<StoreState> stores;
  std::optional<SharedCounters::Health> redis;

  [[nodiscard]] std::map<std::string_view, std::int64_t> waiting_by_model() const;
};

// Reads the state of a node, from any of its loops.
class Monitor {
 public:
  Monitor(Gateway& gateway, std::function<std::vector<StoreState>()> stores);

  [[nodiscard]] NodeState read() const;
  [[nodiscard]] const Gateway& gateway() const { return gateway_; }

 private:
  Gateway& gateway_;
  std::function<std::vector<StoreState>()> stores_;
  Time started_at_;
};

}  // namespace api
}  // namespace weir
