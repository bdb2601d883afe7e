#pragma once

#include "api/router.h"

namespace weir {

class Diagnosis;
class Quota;

namespace api {

// /v1/usage/explain.
void add_explain_routes(Router& router, Diagnosis& diagnosis, Quota& quota);

}  // namespace api
}  // namespace weir
