#pragma once

#include <absl/functional/function_ref.h>

#include "core/json.h"
#include "diagnosis/breakdown.h"

namespace weir::api {

// Adds `total`, `causes` and `remainder`.
void add_breakdown(json::object& reply, const Breakdown& breakdown,
                   absl::FunctionRef<json::value(OwnerId)> name_of_key);

}  // namespace weir::api
