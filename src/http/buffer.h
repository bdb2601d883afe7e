#pragma once

#include <cstddef>
#include <utility>

namespace weir::http {

// Uninitialised memory from a bounded pool of this thread. kBodyPadding more bytes follow it.
class Buffer {
 public:
  // Only those of this size or more are counted: the rest are bounded by the number of connections.
  static constexpr std::size_t kLarge = std::size_t{128} << 10;

  Buffer() = default;
  explicit Buffer(std::size_t min_size);
  Buffer(Buffer&& other) noexcept
      : data_{std::exchange(other.data_, nullptr)}, size_{std::exchange(other.size_, 0)} {}
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer() { release(); }

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  void release() noexcept;
  // Lets the system take the pages, which a freed block amid live ones would keep.
  void wipe();

  // Empties this thread's pool.
  static void free_spares();

 private:
  char* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace weir::http
