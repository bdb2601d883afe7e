#include "http/allotment.h"

#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <fstream>
#include <string>
#include <thread>

namespace weir::http {
namespace {

namespace fs = std::filesystem;

using Cap = std::optional<std::int64_t>;

constexpr const char* kCgroups = "/sys/fs/cgroup";
constexpr const char* kOwnCgroup = "/proc/self/cgroup";

Cap tighter(Cap one, Cap other) {
  if (one && other) return std::min(*one, *other);
  return one ? one : other;
}

Cap cores_in(const fs::path& group) {
  double quota = 0;  // No quota is "max" in version 2 and -1 in version 1.
  double period = 0;
  std::ifstream{group / "cpu.max"} >> quota >> period;
  std::ifstream{group / "cpu.cfs_quota_us"} >> quota;
  std::ifstream{group / "cpu.cfs_period_us"} >> period;
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<std::int64_t>(std::ceil(quota / period));
}

Cap memory_in(const fs::path& group) {
  Cap cap;
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    if (std::int64_t bytes = 0; std::ifstream{group / name} >> bytes) cap = tighter(cap, bytes);
  }
  return cap;
}

Cap tightest_in_cgroups(const fs::path& root, const fs::path& membership,
                        Cap (*cap_in)(const fs::path&)) {
  Cap tightest;
  std::ifstream lines{membership};
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    // In a container the path may be the host's, and only the mount's top is the container's own.
    for (fs::path group = fs::path{path}.relative_path();; group = group.parent_path()) {
      tightest = tighter(tightest, cap_in(root / controllers / group));
      if (group.empty()) break;
    }
  }
  return tightest;
}

Cap resource_limit(int resource) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(limit.rlim_cur);
}

}  // namespace

Cap cgroup_cores(const fs::path& root, const fs::path& membership) {
  return tightest_in_cgroups(root, membership, cores_in);
}

Cap cgroup_memory(const fs::path& root, const fs::path& membership) {
  return tightest_in_cgroups(root, membership, memory_in);
}

int usable_cores() {
  cpu_set_t allowed;
  const std::int64_t cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                 ? CPU_COUNT(&allowed)
                                 : static_cast<int>(std::thread::hardware_concurrency());
  const std::int64_t quota = cgroup_cores(kCgroups, kOwnCgroup).value_or(cores);
  return std::max(1, static_cast<int>(std::min(cores, quota)));
}

std::int64_t usable_memory() {
  std::int64_t bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  for (const Cap cap : {cgroup_memory(kCgroups, kOwnCgroup), resource_limit(RLIMIT_AS),
                        resource_limit(RLIMIT_DATA)}) {
    bytes = std::min(bytes, cap.value_or(bytes));
  }
  return bytes;
}

void live_within_limits() {
  // A write past the limit on file size then fails as on a full disk, and does not kill.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  // Each thread's own arena would take 64 MB of address space.
  if (resource_limit(RLIMIT_AS)) ::mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace weir::http
