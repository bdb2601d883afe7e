#include "api/openapi_route.h"

#include <absl/strings/ascii.h>

#include "core/background.h"
#include "core/protocol.h"

namespace weir::embedded {
std::string_view openapi();
}

namespace weir::api {
namespace {

json::object& member_object(json::object& parent, std::string_view name) {
  return parent.emplace(name, json::object{}).first->value().as_object();
}

// A route that tools/openapi/ forgot is listed all the same, with no responses, and a test fails.
json::object& operation_in(json::object& paths, const std::string& method, std::string_view path) {
  return member_object(member_object(paths, path), absl::AsciiStrToLower(method));
}

std::string openapi_text(const Router& router) {
  json::object document = stored_object(embedded::openapi());
  member_object(document, "info")["version"] = WEIR_VERSION;
  json::object& paths = member_object(document, "paths");
  for (const Protocol protocol : kProtocols) {
    operation_in(paths, "POST", std::string{"/v1"}.append(path_of(protocol)));
  }
  for (const Route& route : router.routes()) {
    json::object& operation = operation_in(paths, route.method, route.pattern);
    if (route.role) {
      operation["x-role"] = name_of(*route.role);
    } else {
      operation["security"] = json::array{};
    }
  }
  return json_text(document);
}

Task<Result<Reply>> show_openapi(Call& call, const Router& router) {
  std::string text;
  Job render = [&] { text = openapi_text(router); };
  co_await call.background.run(std::move(render));
  co_return text_reply("application/json", std::move(text));
}

}  // namespace

void add_openapi_route(Router& router) {
  router.add("GET", "/openapi.json", Role::read_only,
             [&](Call& call) { return show_openapi(call, router); });
}

}  // namespace weir::api
