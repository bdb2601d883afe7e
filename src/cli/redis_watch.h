#pragma once

#include <functional>

#include "counters/shared_counters.h"
#include "insight/alerts.h"

namespace weir {

// A node's chores for Redis: it has each return checked against the ledger, and tells the operator
// of outages.
class RedisWatch {
 public:
  // `on_return` is a write job for when Redis is back, or has been found to lack charges.
  RedisWatch(SharedCounters& counters, Store& store, Alerts& alerts, const Clock& clock,
             ConfigSource config, std::function<Task<Result<>>()> on_return);

  Task<> run();

 private:
  Task<> report_change();

  SharedCounters& counters_;
  Store& store_;
  Alerts& alerts_;
  const Clock& clock_;
  ConfigSource config_;
  std::function<Task<Result<>>()> on_return_;
  bool is_reported_away_ = false;
};

// Before a node serves. Throws StorageError if the nodes that were there first use another Redis.
Task<> meet_other_nodes(SharedCounters& counters, Store& store);

}  // namespace weir
