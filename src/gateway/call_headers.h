#pragma once

#include <string>
#include <string_view>

#include "core/result.h"
#include "core/units.h"
#include "http/message.h"

namespace weir {

// What a caller says about its call in headers.
struct CallHeaders {
  Priority priority = Priority::normal;
  std::string session;
  std::string agent;  // A sub-agent within the session.
  std::string customer;
  std::string_view idempotency_key;
};

// `customer_header` is the operator's own name for one, if any.
Result<CallHeaders> read_call_headers(const http::Headers& headers,
                                      std::string_view customer_header);

}  // namespace weir
