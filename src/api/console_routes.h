#pragma once

#include "api/router.h"

namespace weir::api {

void add_page_routes(Router& router);     // /usage and /ui.
void add_console_routes(Router& router);  // /accounts/search and /spend/top.

}  // namespace weir::api
