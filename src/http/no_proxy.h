#pragma once

#include <string_view>

#include "http/endpoint.h"

namespace weir::http {

// Whether `server` is reached directly: it is on loopback, or the NO_PROXY list names it. An entry
// is "*", a domain (with its subdomains), an address or a CIDR range, and may have a port.
bool bypasses_proxy(const HostPort& server, std::string_view no_proxy);

}  // namespace weir::http
