#pragma once

#include <string_view>

#include "http/message.h"

namespace weir {

// The key in Authorization, or in one of the other headers that LiteLLM accepts.
std::string_view presented_key(const http::Headers& headers);

}  // namespace weir
