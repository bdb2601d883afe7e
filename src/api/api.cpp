#include "api/api.h"

#include <algorithm>
#include <array>

#include "accounts/accounts.h"
#include "api/console_routes.h"
#include "api/routes.h"
#include "api/usage_routes.h"
#include "core/log.h"
#include "core/text.h"
#include "http/url.h"
#include "protocols/errors.h"
#include "protocols/presented_key.h"

namespace weir::api {
namespace {

// The path is not repeated, since it may hold a key.
Error no_route(std::string_view path, const std::string& allowed) {
  if (!allowed.empty()) return {Cause::method_not_allowed, "This route takes " + allowed};
  const std::string_view feature = unserved_feature(path);
  if (feature.empty()) return {Cause::not_found, "There is no such route"};
  return {Cause::not_implemented, fmt::format("weir does not serve {}", feature)};
}

// Where a key whose subscription is not running can learn why.
bool shows_own_state(std::string_view pattern) {
  constexpr std::array<std::string_view, 4> kOthers{"/key/info", "/user/info", "/spend/logs",
                                                    "/spend/logs/v2"};
  return pattern.starts_with("/v1/usage") || std::ranges::count(kOthers, pattern) > 0;
}

Result<> authorize(Call& call, const Route& route) {
  const Role needed = route.role.value_or(Role::admin);
  call.secret = presented_key(call.exchange.headers());
  const Accounts& accounts = call.services.accounts;
  Result<Caller> caller = shows_own_state(route.pattern)
                              ? authenticate_reader(accounts, call.secret, call.now)
                              : accounts.authenticate(call.secret, call.now);
  if (!caller) return caller.error();
  call.caller = std::move(*caller);
  if (call.caller.acts_as(needed)) return {};
  return Error{
      Cause::forbidden,
      fmt::format("This route needs the role {0}, and the key has the role {1}. Use the "
                  "master key, or with it make a key: POST /key/generate {{\"role\": \"{0}\"}}",
                  name_of(needed), name_of(call.caller.role))};
}

Result<> read_target(Call& call, std::string_view segment) {
  const Result<std::string> decoded = http::percent_decode(segment);
  if (!decoded) return decoded.error();
  call.segment = valid_utf8(*decoded);
  const auto parameters = http::parse_query(call.exchange.query());
  if (!parameters) return parameters.error();
  for (const auto& [name, value] : *parameters) {
    if (value.empty() || call.parameters.emplace(name, valid_utf8(value)).second) continue;
    return invalid(name, "is given twice");
  }
  return {};
}

Result<json::value> parse_body(std::string_view text, const BodyRule& rule) {
  if (text.empty()) return json::value(json::object());
  Result<json::value> body = parse_json(text);
  if (!body || body->is_object() || (rule.array && body->is_array())) return body;
  return Error{Cause::invalid_request, "The body must be a JSON object"};
}

}  // namespace

Api::Api(Services services) : services_{std::move(services)} {
  for (const auto add_routes :
       {add_health_routes, add_key_routes, add_user_routes, add_team_routes, add_customer_routes,
        add_budget_routes, add_plan_routes, add_audit_routes, add_spend_routes, add_console_routes,
        add_page_routes}) {
    add_routes(router_);
  }
}

Task<> Api::handle(http::Exchange& exchange) {
  const Time now = services_.clock.now();
  const std::string id = RequestId::make(now).text();
  http::HeaderLines headers;
  headers.add("x-request-id", id);
  headers.add("cache-control", "no-store");
  Result<Reply> reply = Error{Cause::internal, "The request failed; the gateway's log says why"};
  try {
    reply = co_await dispatch(exchange, now, headers);
  } catch (const std::exception& error) {
    log::error("request {} failed: {}", id, error.what());
  }
  if (!reply) co_return co_await send_error(exchange, reply.error(), std::move(headers));
  headers.add("content-type", reply->content_type);
  headers.append(reply->headers);
  co_await exchange.respond(reply->status, headers, reply->body);
}

Task<Result<Reply>> Api::dispatch(http::Exchange& exchange, Time now, http::HeaderLines& headers) {
  const Router::Match match = router_.find(exchange.method(), exchange.path());
  if (match.route == nullptr) {
    if (!match.allowed.empty()) headers.add("allow", match.allowed);
    co_return no_route(exchange.path(), match.allowed);
  }
  const Route& route = *match.route;
  Call call{services_, background_, exchange, now};
  if (route.role && !authorize(call, route)) {
    co_await services_.store.catch_up();  // Another node may only just have made the key.
    if (const Result<> allowed = authorize(call, route); !allowed) co_return allowed.error();
  }
  if (const Result<> read = read_target(call, match.segment); !read) co_return read.error();
  Result<std::string_view> text;
  if (route.method != "GET" && !route.body.file) {
    text = co_await exchange.read_body(route.body.max_bytes);
  }
  if (!text) co_return text.error();
  Result<json::value> body = parse_body(*text, route.body);
  if (!body) co_return body.error();
  call.body = std::move(*body);
  co_return co_await route.handler(call);
}

}  // namespace weir::api
