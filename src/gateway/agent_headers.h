#pragma once

#include <span>

#include "http/message.h"
#include "quota/standing.h"

// The headers from which agent CLIs draw their usage bars. They show hard and soft quotas.
namespace weir {

// `is_spent` is whether this answer refuses the call for a spent quota.
void add_claude_code_headers(http::HeaderLines& headers, std::span<const Standing> standings,
                             bool is_spent);
void add_codex_headers(http::HeaderLines& headers, std::span<const Standing> standings, Time now);

}  // namespace weir
