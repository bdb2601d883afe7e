#pragma once

#include "cli/client.h"

namespace weir::cli {

// Asks for `path` until the job that `reply` has begun ends, shows its progress meanwhile, and
// gives the last reply. The job is the member named, or else the reply itself. Throws if it failed.
json::value follow_job(const Client& client, json::value reply, const std::string& path,
                       std::string_view member = {});

}  // namespace weir::cli
