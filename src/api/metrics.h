#pragma once

#include "api/node_state.h"
#include "gateway/call_stats.h"
#include "ledger/takings.h"

namespace weir::api {

struct Readings {
  NodeState node;
  CallCounts calls;
  Takings takings;
  bool leads = false;
};

// Every label's value comes from the config or from a fixed list, never from a caller.
std::string metrics_text(const Readings& readings);

}  // namespace weir::api
