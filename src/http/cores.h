#pragma once

#include <filesystem>
#include <optional>

namespace weir::http {

// The tightest CPU quota on a cgroup or its ancestors, in whole cores, rounded up. `root` is where
// cgroups are mounted, in either version; `membership` is a file like /proc/self/cgroup.
std::optional<int> cgroup_cores(const std::filesystem::path& root,
                                const std::filesystem::path& membership);

}  // namespace weir::http
