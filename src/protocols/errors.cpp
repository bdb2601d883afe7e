#include "protocols/errors.h"

#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>

#include "core/request_id.h"
#include "core/text.h"
#include "core/units.h"

namespace weir {
namespace {

namespace json = boost::json;

struct Shape {
  int status;
  std::string_view type;
  std::string_view code;
  bool final = false;  // SDKs retry this status, and here that cannot help.
};

Shape shape_of(Cause cause) {
  constexpr std::string_view kRequest = "invalid_request_error";
  constexpr std::string_view kServer = "server_error";
  // clang-format off
  switch (cause) {
    case Cause::invalid_request:      return {400, kRequest, "invalid_request"};
    case Cause::model_not_priced:     return {400, kRequest, "model_not_priced"};
    case Cause::invalid_key:          return {401, "authentication_error", "invalid_api_key"};
    case Cause::forbidden:            return {403, "permission_error", "forbidden"};
    case Cause::model_not_allowed:    return {403, "permission_error", "model_not_allowed"};
    case Cause::model_not_found:      return {404, kRequest, "model_not_found"};
    case Cause::not_found:            return {404, kRequest, "not_found"};
    case Cause::method_not_allowed:   return {405, kRequest, "method_not_allowed"};
    case Cause::request_timeout:      return {408, kRequest, "request_timeout"};
    case Cause::conflict:             return {409, kRequest, "conflict", true};
    case Cause::body_too_large:       return {413, kRequest, "body_too_large"};
    case Cause::idempotency_mismatch: return {422, kRequest, "idempotency_key_reused"};
    case Cause::rate_limited:         return {429, "rate_limit_error", "rate_limit_exceeded"};
    case Cause::never_fits:           return {429, "rate_limit_error", "request_too_large", true};
    case Cause::quota_spent:          return {429, "insufficient_quota", "insufficient_quota", true};
    case Cause::headers_too_large:    return {431, kRequest, "headers_too_large"};
    case Cause::caller_left:          return {499, kRequest, "caller_left"};
    case Cause::not_implemented:      return {501, kRequest, "not_implemented", true};
    case Cause::upstream_failed:      return {502, kServer, "upstream_error"};
    case Cause::overloaded:           return {503, kServer, "server_is_overloaded"};
    case Cause::storage_unavailable:  return {503, kServer, "storage_unavailable"};
    case Cause::upstream_timeout:     return {504, kServer, "upstream_timeout"};
    case Cause::internal:             break;
  }
  // clang-format on
  return {500, kServer, "internal_error"};
}

// Callers told the same wait would all come back at once.
Micros with_jitter(Micros wait) {
  const Micros spread = std::min<Micros>(wait / 10, std::chrono::seconds{1}) + Micros{5000};
  return wait + Micros{random_number() % spread.count()};
}

std::string_view anthropic_type(Cause cause) {
  if (cause == Cause::quota_spent) return "billing_error";
  if (cause == Cause::overloaded) return "overloaded_error";
  const int status = shape_of(cause).status;
  // clang-format off
  switch (status) {
    case 401: return "authentication_error";
    case 403: return "permission_error";
    case 404: return "not_found_error";
    case 409: return "conflict_error";
    case 413: return "request_too_large";
    case 429: return "rate_limit_error";
    case 504: return "timeout_error";
    default:  return status < 500 ? "invalid_request_error" : "api_error";
  }
  // clang-format on
}

json::object openai_error(const Error& error) {
  const Shape shape = shape_of(error.cause);
  json::object details{{"message", valid_utf8(error.message)},
                       {"type", shape.type},
                       {"param", nullptr},
                       {"code", shape.code}};
  if (!error.param.empty()) details["param"] = valid_utf8(error.param);
  return details;
}

// Codex reads response.error, and takes its wait from the wording. OpenAI's SDKs throw only for an
// `error` at the top.
std::string failed_response(Error error, std::string_view code) {
  if (error.retry_after > Micros{0}) {
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(with_jitter(error.retry_after));
    error.message += " Please try again in " + format_decimal(wait.count(), 3) + "s.";
  }
  json::object details = openai_error(error);
  if (!code.empty()) details["code"] = code;
  const json::object response{{"object", "response"},
                              {"status", "failed"},
                              {"error", details},
                              {"output", json::array{}},
                              {"usage", nullptr}};
  return json::serialize(
      json::object{{"type", "response.failed"}, {"response", response}, {"error", details}});
}

}  // namespace

int status_of(Cause cause) { return shape_of(cause).status; }

std::string_view code_of(Cause cause) { return shape_of(cause).code; }

std::string error_body(const Error& error) {
  return json::serialize(json::object{{"error", openai_error(error)}});
}

std::string error_body(Protocol protocol, const Error& error, std::string_view request_id) {
  if (protocol != Protocol::messages) return error_body(error);
  const json::object details{{"type", anthropic_type(error.cause)},
                             {"message", valid_utf8(error.message)}};
  json::object body{{"type", "error"}, {"error", details}, {"request_id", nullptr}};
  if (!request_id.empty()) body["request_id"] = request_id;
  return json::serialize(body);
}

std::string error_event(Protocol protocol, const Error& error, std::string_view code) {
  if (protocol == Protocol::responses) {
    return "event: response.failed\ndata: " + failed_response(error, code) + "\n\n";
  }
  const std::string name = protocol == Protocol::messages ? "event: error\n" : "";
  return name + "data: " + error_body(protocol, error, {}) + "\n\n";
}

void add_error_headers(http::HeaderLines& headers, const Error& error) {
  headers.add("content-type", "application/json");
  if (error.retry_after > Micros{0}) {
    const Micros wait = with_jitter(error.retry_after);
    headers.add("retry-after", std::chrono::ceil<std::chrono::seconds>(wait).count());
    headers.add("retry-after-ms", std::chrono::ceil<std::chrono::milliseconds>(wait).count());
  }
  if (shape_of(error.cause).final) headers.add("x-should-retry", "false");
}

Task<> send_error(http::Exchange& exchange, Error error, http::HeaderLines headers,
                  Protocol protocol, std::string_view request_id) {
  add_error_headers(headers, error);
  const std::string body = error_body(protocol, error, request_id);
  co_await exchange.respond(status_of(error.cause), headers, body);
}

}  // namespace weir
