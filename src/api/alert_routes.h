#pragma once

#include "api/router.h"

namespace weir {

class Refusals;

namespace api {

// What the limits have done: /alerts and /refusals.
void add_alert_routes(Router& router, Refusals& refusals);

}  // namespace api
}  // namespace weir
