#pragma once

#include "api/router.h"

namespace weir {

namespace reconcile {
class Reconciler;
}

namespace api {

void add_reconcile_routes(Router& router, reconcile::Reconciler& reconciler);

}  // namespace api
}  // namespace weir
