#pragma once

#include "http/message.h"
#include "quota/hold.h"

namespace weir {

// OpenAI's rate-limit headers for the caller's tightest limits, and x-weir-warning for those that
// are nearly used up, from the hold's latest readings.
void add_limit_headers(http::HeaderLines& headers, const Hold& hold, Time now);

}  // namespace weir
