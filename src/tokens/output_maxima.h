#pragma once

#include <cstdint>
#include <string_view>

namespace weir::pricing {

// The most tokens that one reply of a model can have, by its name in lower case. 0: unknown.
std::int64_t max_output_tokens(std::string_view model);

}  // namespace weir::pricing
