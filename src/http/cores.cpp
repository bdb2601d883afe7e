#include "http/cores.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <thread>

#include "http/server.h"

namespace weir::http {
namespace {

namespace fs = std::filesystem;

std::optional<int> quota_in(const fs::path& group) {
  double quota = 0;  // No quota is "max" in version 2 and -1 in version 1.
  double period = 0;
  std::ifstream{group / "cpu.max"} >> quota >> period;
  std::ifstream{group / "cpu.cfs_quota_us"} >> quota;
  std::ifstream{group / "cpu.cfs_period_us"} >> period;
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::ceil(quota / period));
}

}  // namespace

std::optional<int> cgroup_cores(const fs::path& root, const fs::path& membership) {
  std::optional<int> tightest;
  std::ifstream lines{membership};
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    // In a container the path may be the host's, and only the mount's top is the container's own.
    for (fs::path group = fs::path{path}.relative_path();; group = group.parent_path()) {
      if (const auto cores = quota_in(root / controllers / group)) {
        tightest = std::min(*cores, tightest.value_or(*cores));
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

int usable_cores() {
  cpu_set_t allowed;
  const int cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  const int quota = cgroup_cores("/sys/fs/cgroup", "/proc/self/cgroup").value_or(cores);
  return std::max(1, std::min(cores, quota));
}

}  // namespace weir::http
