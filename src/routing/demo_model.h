#pragma once

#include <memory>
#include <string_view>

#include "http/client.h"

namespace weir {

inline constexpr std::string_view kDemoProvider = "demo";

// The built-in model, which answers like a provider so that its calls take the usual path.
std::unique_ptr<http::ClientCall> make_demo_call();

}  // namespace weir
