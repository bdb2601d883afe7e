#pragma once

#include <cstdint>

#include "limits/limit.h"

namespace weir {

// What one call takes of a limit, as expected or as used.
struct CallSize {
  std::int64_t input = 0;
  std::int64_t output = 0;
  Nanodollars cost = 0;

  [[nodiscard]] std::int64_t in(Unit unit) const {
    switch (unit) {
      case Unit::tokens:
        return input + output;
      case Unit::input_tokens:
        return input;
      case Unit::output_tokens:
        return output;
      case Unit::usd:
        return cost;
      case Unit::requests:
      case Unit::concurrent:
        break;
    }
    return 1;
  }
};

}  // namespace weir
