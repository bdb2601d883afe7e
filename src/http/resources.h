#pragma once

#include <atomic>
#include <cstdint>

namespace weir::http {

// What the whole process has in use, for those who decide whether it can take more.
struct Resources {
  std::atomic<std::int64_t> channels{0};
  std::atomic<std::int64_t> descriptor_limit{1024};
  std::atomic<std::int64_t> large_buffer_bytes{0};

  // With an allowance for files, listeners and the loops' own.
  [[nodiscard]] std::int64_t descriptors() const { return channels + 32; }
  [[nodiscard]] std::int64_t descriptors_over(int percent) const {
    return descriptors() - descriptor_limit * percent / 100;
  }
};

inline constinit Resources resources;

// Past this share of the descriptors, a connection that carries no call is closed.
inline constexpr int kIdleDescriptorsPercent = 70;

}  // namespace weir::http
