#pragma once

#include "incidents/impact.h"

// An impact's tables, for a spreadsheet.
namespace weir::incidents {

std::string owners_csv(const Impact& impact, bool only_given_nothing);
std::string plans_csv(const Impact& impact);
std::string hours_csv(const Impact& impact);

}  // namespace weir::incidents
