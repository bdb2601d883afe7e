#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

// How much of the machine this process may use.
namespace weir::http {

// By CPU affinity and the cgroup's quota.
int usable_cores();
// In bytes, by the cgroup's cap and the limits on address space and data.
std::int64_t usable_memory();
// Fits the process to its resource limits. Call it before any thread starts.
void live_within_limits();

// The tightest on a cgroup or its ancestors: in whole cores, rounded up, and in bytes. `root` is
// where cgroups are mounted, in either version; `membership` is a file like /proc/self/cgroup.
std::optional<std::int64_t> cgroup_cores(const std::filesystem::path& root,
                                         const std::filesystem::path& membership);
std::optional<std::int64_t> cgroup_memory(const std::filesystem::path& root,
                                          const std::filesystem::path& membership);

}  // namespace weir::http
