#pragma once

#include "api/router.h"

namespace weir {

class Models;
class Quota;

namespace api {

// What a key's holder can see: /v1/usage, /v1/usage/history and /v1/models.
void add_usage_routes(Router& router, Quota& quota, const Models& models);

// Lets an operator see what the key in the parameter `key` would.
Result<> view_as_named_key(Call& call, Fields& query);

Task<Result<Reply>> usage_history(Call& call);

}  // namespace api
}  // namespace weir
