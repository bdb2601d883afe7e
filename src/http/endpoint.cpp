#include "http/endpoint.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>
#include <cstdlib>

#include "http/no_proxy.h"

namespace weir::http {
namespace {

namespace urls = boost::urls;

struct Url {
  HostPort server;
  bool uses_tls = false;
  std::string authority;  // As the Host header has it.
  std::string target;
  std::string credentials;  // As the value of an Authorization header.
};

// No message quotes the URL, which may hold a password.
Result<Url> parse_url(std::string_view text, std::string_view name) {
  const auto parsed = urls::parse_uri(text);
  if (!parsed) return invalid(name, "is not a valid URL, such as https://api.example.com/v1");
  const urls::url_view& view = *parsed;
  Url url{.uses_tls = view.scheme_id() == urls::scheme::https};
  if (!url.uses_tls && view.scheme_id() != urls::scheme::http) {
    return invalid(name, "must start with http:// or https://");
  }
  url.server.host = absl::AsciiStrToLower(std::string{view.encoded_host_address()});
  if (url.server.host.empty()) return invalid(name, "has no host");
  url.server.port = url.uses_tls ? 443 : 80;
  if (!view.port().empty()) url.server.port = view.port_number();
  if (url.server.port == 0) return invalid(name, "must have a port from 1 to 65535");

  url.authority = std::string{view.encoded_host_and_port()};
  url.target = std::string{view.encoded_target()};
  if (!url.target.starts_with('/')) url.target.insert(0, "/");
  if (view.has_userinfo()) {
    url.credentials = "Basic " + absl::Base64Escape(view.user() + ":" + view.password());
  }
  return url;
}

std::string either_case(const Environment& environment, const char* name) {
  std::string value = environment(absl::AsciiStrToLower(name).c_str());
  return value.empty() ? environment(name) : value;
}

Result<std::optional<Url>> choose_proxy(const Url& url, const Environment& environment) {
  const char* variable = url.uses_tls ? "HTTPS_PROXY" : "HTTP_PROXY";
  std::string value = either_case(environment, variable);
  if (value.empty() || bypasses_proxy(url.server, either_case(environment, "NO_PROXY"))) {
    return std::optional<Url>{};
  }
  if (value.find("://") == std::string::npos) value.insert(0, "http://");
  if (!absl::AsciiStrToLower(value).starts_with("http://")) {
    return invalid(variable, "must name an http:// proxy");
  }
  auto proxy = parse_url(value, variable);
  if (!proxy) return proxy.error();
  return std::optional{std::move(*proxy)};
}

std::string line_unless_empty(std::string_view name, const std::string& value) {
  return value.empty() ? "" : fmt::format("{}: {}\r\n", name, value);
}

}  // namespace

std::string HostPort::text() const {
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return is_ipv6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

Result<std::shared_ptr<const Endpoint>> make_endpoint(std::string_view text,
                                                      const Environment& environment) {
  const auto url = parse_url(text, "url");
  if (!url) return url.error();
  const auto chosen = choose_proxy(*url, environment);
  if (!chosen) return chosen.error();

  Endpoint endpoint{.server = url->server, .uses_tls = url->uses_tls};
  endpoint.authorization_line = line_unless_empty("authorization", url->credentials);
  endpoint.head = fmt::format("{} HTTP/1.1\r\nhost: {}\r\n", url->target, url->authority);
  endpoint.pool_key = fmt::format("{} {}", url->uses_tls, url->server.text());
  if (const std::optional<Url>& proxy = *chosen) {
    endpoint.proxy = proxy->server;
    endpoint.pool_key += " " + proxy->server.text();
    const std::string login = line_unless_empty("proxy-authorization", proxy->credentials);
    if (url->uses_tls) {
      endpoint.tunnel_request =
          fmt::format("CONNECT {0} HTTP/1.1\r\nhost: {0}\r\n{1}\r\n", url->server.text(), login);
    } else {
      endpoint.head = fmt::format("http://{}{}{}", url->authority, endpoint.head, login);
    }
  }
  endpoint.head.insert(0, " ");
  return std::make_shared<const Endpoint>(std::move(endpoint));
}

Result<std::shared_ptr<const Endpoint>> make_endpoint(std::string_view url) {
  return make_endpoint(url, [](const char* name) -> std::string {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
    return value == nullptr ? "" : value;
  });
}

}  // namespace weir::http
