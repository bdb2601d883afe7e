#pragma once

#include "api/router.h"

namespace weir::incidents {
class Compensator;
}

namespace weir::api {

// /incidents and /status.
void add_incident_routes(Router& router, incidents::Compensator& compensator);

// The caller's receipts. Empty while the database cannot be read, since the limits still can.
Task<json::array> receipts_of(Call& call);

}  // namespace weir::api
