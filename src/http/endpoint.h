#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "http/client.h"

namespace weir::http {

struct HostPort {
  std::string host;  // In lower case; an IPv6 address has no brackets.
  std::uint16_t port = 0;

  [[nodiscard]] std::string text() const;  // "example.com:443", "[::1]:80".
};

class Endpoint {
 public:
  HostPort server;
  bool uses_tls = false;
  std::optional<HostPort> proxy;

  // What follows the method in a request: the target, the version and the lines that never vary.
  std::string head;
  std::string authorization_line;  // From the URL's credentials, if it has any.
  std::string tunnel_request;      // The CONNECT, if one is needed.
  std::string pool_key;            // Equal where connections can be shared.
};

// Gives a variable's value, or an empty string.
using Environment = std::function<std::string(const char* name)>;
Result<std::shared_ptr<const Endpoint>> make_endpoint(std::string_view text,
                                                      const Environment& environment);

}  // namespace weir::http
