#pragma once

#include "protocols/rewrite.h"
#include "protocols/splices.h"

namespace weir {

// Drops the rules' members and adds their defaults, each where the protocol has a place for it.
// Caps and `thinking` budgets depend on each other, so a default cap is left to limit_output().
void apply_defaults(const Request& request, const ModelTraits& model, const RewriteRules& rules,
                    Splices& splices);

}  // namespace weir
