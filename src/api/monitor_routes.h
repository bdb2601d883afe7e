#pragma once

#include "api/node_state.h"
#include "api/router.h"

namespace weir::api {

// The routes for watching one node.
void add_monitor_routes(Router& router, const Monitor& monitor);
void add_deployment_health_route(Router& router, const Monitor& monitor);  // One of them.

}  // namespace weir::api
