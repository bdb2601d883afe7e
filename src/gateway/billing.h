#pragma once

#include "ledger/entry.h"
#include "protocols/response.h"
#include "routing/catalogue.h"

namespace weir {

// Fills in what the entry charges, by its outcome. The provider's report is the truth; `own_count`
// of the input stands in only where there is none. `asked_tier` is the request's.
void bill(Entry& entry, const Response& response, const Catalogue& catalogue, const Target& target,
          const TokenUsage& own_count, std::string_view asked_tier);

}  // namespace weir
