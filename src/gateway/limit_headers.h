#pragma once

#include "core/protocol.h"
#include "http/message.h"
#include "quota/hold.h"

namespace weir {

// The protocol's rate-limit headers for the caller's tightest limits, and x-weir-warning for those
// that are nearly used up, from the hold's latest readings. `is_spent` marks a refusal for a quota.
void add_limit_headers(http::HeaderLines& headers, const Hold& hold, Time now,
                       Protocol protocol = Protocol::chat, bool is_spent = false);

}  // namespace weir
