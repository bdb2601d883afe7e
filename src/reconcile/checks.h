#pragma once

#include "reconcile/run.h"

// What a run can do. Each adds to the run's report.
namespace weir::reconcile {

class RequestLog;
class UsageExport;

// Weir against itself.
Task<> check_inside(Run& run);
Task<> check_log(Run& run, RequestLog& log);
Task<> check_export(Run& run, const UsageExport& usage);
Task<> reprice(Run& run, const Repricing& repricing);

}  // namespace weir::reconcile
