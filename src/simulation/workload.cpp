#include "simulation/workload.h"

#include <fmt/core.h>

namespace weir::simulation {

Result<> Workload::add(Subject& subject, PastCall call, std::string_view model,
                       std::string_view session) {
  if (++size_ > kReplayedCallsMax) {
    return Error{Cause::invalid_request,
                 fmt::format("A simulation replays at most {} calls; choose a shorter time or "
                             "fewer owners",
                             kReplayedCallsMax)};
  }
  call.model = keep(model);
  call.session = keep(session);
  subject.calls.push_back(call);
  return {};
}

const std::string* Workload::keep(std::string_view name) {
  const auto found = names_.find(name);
  return found == names_.end() ? &*names_.emplace(name).first : &*found;
}

}  // namespace weir::simulation
