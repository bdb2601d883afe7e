#pragma once

#include <memory>

#include "core/spare_time.h"
#include "reconcile/run.h"

namespace weir::reconcile {

// Starts reconciliations, on request and on the schedule, and keeps their reports.
class Reconciler {
 public:
  using Check = absl::AnyInvocable<Task<>(Run&)>;

  explicit Reconciler(Books books) : books_{books} {}

  // Gives the report's id once the run is over or, `in_background`, once it has begun.
  Task<Result<std::string>> start(Source source, Options options, Check check, bool in_background);
  // Never ends. Runs the inside checks whenever they are due and this node leads.
  Task<> keep_schedule();

  // For reading files, so that a long one delays no other route.
  SpareTime& spare_time() { return spare_time_; }

 private:
  Task<> carry_out(std::unique_ptr<Run> run, Check check);
  Task<> run_if_due(Time first_due, Micros every);

  Books books_;
  SpareTime spare_time_;
};

}  // namespace weir::reconcile
