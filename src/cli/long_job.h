#pragma once

#include "cli/client.h"

namespace weir::cli {

class Progress;

// `stage` is {stage, done, total}, as the gateway gives it.
void show_stage(Progress& progress, const json::value& stage);

// Asks for `path` until the job that `reply` has begun ends, shows its progress meanwhile, and
// gives the last reply. The job is the member named, or else the reply itself. Throws if it failed.
json::value follow_job(const Client& client, json::value reply, const std::string& path,
                       std::string_view member = {});

}  // namespace weir::cli
