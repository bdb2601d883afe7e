#pragma once

#include "api/router.h"
#include "ledger/totals.h"
#include "quota/standing.h"

namespace weir {

class Models;
class Quota;

namespace api {

// What a key's holder can see: /v1/usage with its stream and history, and /v1/models.
void add_usage_routes(Router& router, Quota& quota, const Models& models);

// Also admits a key whose subscription is not running, as a plain caller, so that it can learn why.
Result<Caller> authenticate_reader(const Accounts& accounts, std::string_view secret, Time now);
// Lets an operator see what the key in the parameter `key` would.
Result<> view_as_named_key(Call& call, Fields& query);
// Makes the caller the key and customer that are asked about, and gives the session. Checks the
// query.
Result<std::string> choose_view(Call& call, Fields& query);
// The part of /v1/usage that needs only the counters.
json::object usage_json(const Caller& caller, const Standings& standings);

Task<Result<Reply>> with_limit_headers(Call& call, Quota& quota, Task<Result<Reply>> handler);

// Without what compensation took off it, which is not spread over the hours as the use was.
Task<Result<std::vector<Rollup>>> use_as_it_was(Ledger& ledger, OwnerId owner, Window span);

Task<Result<Reply>> usage_history(Call& call);
Handler usage_stream(Quota& quota);

}  // namespace api
}  // namespace weir
