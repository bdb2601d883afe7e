#include "core/text.h"
#include "fuzz.h"
#include "simulation/trace_workload.h"

namespace weir::fuzz {

// The input is a trace for a simulation to replay.
void fuzz_trace(std::string_view input) {
  static simulation::Proposal proposal{Config{}, Plan{.name = "proposed"}};
  constexpr std::array kTimeUnits{"", "", "s", "ms"};
  simulation::Workload workload;
  const Result<> read = read_workload(workload, input, proposal,
                                      {.time_unit = kTimeUnits.at(choose(input, "time unit", 4))});
  if (!read) return require(valid_utf8(read.error().message) == read.error().message);
  for (const auto& [id, subject] : workload.subjects) {
    require(valid_utf8(subject.name) == subject.name);
    for (const simulation::PastCall& call : subject.calls) {
      require(call.input >= 0 && call.output >= 0 && call.cached >= 0);
      require(kEpoch <= call.arrival && call.arrival <= kNever && call.cost <= kAmountMax);
    }
  }
}

}  // namespace weir::fuzz
