#pragma once

#include "routing/catalogue.h"

namespace weir {

// For a call that the gateway does not send itself. A model that it does not serve has its list
// price.
ModelFacts facts_of_model(const Catalogue& catalogue, std::string_view model);

}  // namespace weir
