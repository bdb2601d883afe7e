#pragma once

#include "api/router.h"

namespace weir {
class Models;
}

namespace weir::api {

void add_simulate_routes(Router& router, const Models& models);

}  // namespace weir::api
