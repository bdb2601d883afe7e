#pragma once

#include "api/node_state.h"
#include "api/router.h"

namespace weir::api {

// The routes for watching one node.
void add_monitor_routes(Router& router, const Monitor& monitor);

}  // namespace weir::api
