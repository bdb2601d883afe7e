#pragma once

#include <string_view>

#include "protocols/request_shape.h"

namespace weir {

// `hides_ids` leaves out the ids of tool calls, which are new each time.
EndingSketch sketch_ending(std::string_view ending, bool hides_ids, std::uint64_t key);

}  // namespace weir
