#pragma once

#include "api/router.h"

namespace weir {

class Meter;
class Models;

namespace api {

// /meter/reserve, /meter/settle and /meter/release.
void add_meter_routes(Router& router, Meter& meter, const Models& models);

}  // namespace api
}  // namespace weir
