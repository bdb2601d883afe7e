#include "api/router.h"

namespace weir::api {
namespace {

// What the pattern's placeholder stands for in the path, if the path fits.
std::optional<std::string_view> match(std::string_view pattern, std::string_view path) {
  const std::size_t open = pattern.find('{');
  if (open == std::string_view::npos) {
    return pattern == path ? std::optional<std::string_view>{""} : std::nullopt;
  }
  if (!path.starts_with(pattern.substr(0, open))) return std::nullopt;
  path.remove_prefix(open);
  const std::string_view segment = path.substr(0, path.find('/'));
  const bool fits = path.substr(segment.size()) == pattern.substr(pattern.find('}') + 1);
  return fits && !segment.empty() ? std::optional{segment} : std::nullopt;
}

}  // namespace

Reply json_reply(const json::value& value) {
  return text_reply("application/json", json_text(value));
}

Reply text_reply(std::string content_type, std::string body) {
  return {.content_type = std::move(content_type), .body = std::move(body)};
}

void Router::add(std::string method, std::string pattern, std::optional<Role> role, Handler handler,
                 BodyRule body) {
  routes_.push_back({std::move(method), std::move(pattern), role, std::move(handler), body});
}

Router::Match Router::find(std::string_view method, std::string_view path) const {
  Match found;
  for (const Route& route : routes_) {
    const auto segment = match(route.pattern, path);
    if (!segment) continue;
    if (route.method == method) return {&route, *segment};
    found.allowed.append(found.allowed.empty() ? "" : ", ").append(route.method);
  }
  return found;
}

}  // namespace weir::api
