#pragma once

#include "protocols/rewrite.h"
#include "protocols/splices.h"

namespace weir {

// Asks the provider to cache a prefix that is likely to come again, unless the caller has its own
// arrangement. Gives "markers", "key" or nothing. It remembers prefixes only as hashes.
std::string_view add_caching(const Request& request, const RewriteRules& rules, Splices& splices);

}  // namespace weir
