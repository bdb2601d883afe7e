#pragma once

#include "protocols/rewrite.h"
#include "protocols/splices.h"

namespace weir {

// Whether a default of this name is an output cap, in any protocol.
bool names_cap(std::string_view name);

// The thinking budget to use under a cap that the one asked for does not fit. Empty if none fits.
std::optional<std::int64_t> budget_under(std::int64_t cap);

// Applies the default and the maximum cap. Gives the cap if one of the caller's controls set it.
std::optional<std::int64_t> limit_output(const Request& request, const RewriteRules& rules,
                                         Splices& splices);

}  // namespace weir
