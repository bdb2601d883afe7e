#pragma once

#include "api/router.h"

namespace weir::api {

void add_openapi_route(Router& router);

}  // namespace weir::api
