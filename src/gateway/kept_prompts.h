#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>

namespace weir {

// Bounds the memory of prompts that open streams keep, in case they end without reporting usage.
class KeptPrompts {
 public:
  // Counts toward the bound while it lives.
  class Share {
   public:
    Share(KeptPrompts& all, std::size_t bytes)
        : all_{all},
          bytes_{std::max(bytes, kBytesMax / kCountMax)},
          fits_{(all.bytes_ += bytes_) <= kBytesMax} {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { all_.bytes_ -= bytes_; }

    [[nodiscard]] bool fits() const { return fits_; }

   private:
    KeptPrompts& all_;
    std::size_t bytes_;
    bool fits_;
  };

 private:
  static constexpr std::size_t kBytesMax = std::size_t{64} << 20U;
  static constexpr std::size_t kCountMax = 1024;  // The smallest still take a whole read buffer.

  std::atomic<std::size_t> bytes_ = 0;
};

}  // namespace weir
