#pragma once

#include "core/time.h"

namespace weir {

// How late use may be reported through the metering API, and so how long its ids, its entries and
// the grants that may pay for it are kept.
inline constexpr Micros kLatestReport = std::chrono::days{35};

}  // namespace weir
