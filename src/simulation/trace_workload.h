#pragma once

#include "simulation/proposal.h"
#include "simulation/workload.h"

namespace weir::simulation {

struct TraceOptions {
  std::optional<Scope> scope;  // Whose each call is. Empty: the first such column that there is.
  std::string model;           // Of calls that name none.
  std::string time_unit;   // "s", "ms" or "us", of times that are numbers. Empty: as is evident.
  std::string date_order;  // "day_first" or "month_first", for dates such as 01/02/2027.
};

// From CSV or JSON Lines, one call a row. An error names the line.
Result<> read_workload(Workload& workload, std::string_view trace, Proposal& proposal,
                       const TraceOptions& options);

}  // namespace weir::simulation
