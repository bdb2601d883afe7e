#include "overload/load.h"

#include <fmt/core.h>

namespace weir {

Result<> Load::Slot::admits(Priority priority, const OverloadConfig& config) const {
  int percent = 100;
  if (priority == Priority::normal) percent = config.shed_normal_above;
  if (priority == Priority::low) percent = config.shed_low_above;
  if (others_ * 100 < config.max_in_flight * percent) return {};
  return Error{Cause::overloaded,
               fmt::format("The gateway is overloaded and is shedding calls of {} priority. This "
                           "one cost nothing; please try again shortly.",
                           name_of(priority)),
               "", std::chrono::seconds{1}};
}

}  // namespace weir
