#pragma once

#include <optional>
#include <string_view>

#include "tokens/price.h"

namespace weir {

// The price whose Price::text this is. Empty if it is not one such text.
std::optional<Price> read_price_text(std::string_view text);

}  // namespace weir
