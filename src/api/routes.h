#pragma once

#include "api/router.h"

// The routes that Api starts with.
namespace weir::api {

void add_key_routes(Router& router);
void add_user_routes(Router& router);
void add_team_routes(Router& router);
void add_customer_routes(Router& router);
void add_budget_routes(Router& router);
void add_plan_routes(Router& router);  // Also /subscriptions and /grants.
void add_audit_routes(Router& router);
void add_spend_routes(Router& router);
void add_health_routes(Router& router);  // Also /model/info.

// What a route of LiteLLM or OpenAI that weir does not serve is for. Empty for any other path.
std::string_view unserved_feature(std::string_view path);

}  // namespace weir::api
