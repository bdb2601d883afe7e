#pragma once

#include "routing/target.h"

// The few headers that cross the gateway. No credential does, either way.
namespace weir {

// The deployment's headers, with those of the caller that its protocol gives meaning to.
http::HeaderLines headers_for_provider(const Target& target, Protocol protocol,
                                       const http::Headers& caller);

// The provider's rate-limit headers stay behind: they describe the operator's account.
void add_provider_headers(http::HeaderLines& headers, const http::Headers& provider, bool failed);

// Of the caller's W3C traceparent header. Empty if there is none, or it is malformed.
std::string_view trace_id_of(const http::Headers& caller);

}  // namespace weir
