#pragma once

#include <string_view>

namespace weir {

// Whether every backslash in a JSON text starts an escape that stands for a character. It copies
// nothing, so it is several times faster than unescaping. http::kBodyPadding bytes must follow.
bool escapes_are_valid(std::string_view json);

}  // namespace weir
