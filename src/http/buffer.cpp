#include "http/buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <new>

#include "http/message.h"
#include "http/resources.h"

namespace weir::http {
namespace {

constexpr std::size_t kSmallest = 1024;
constexpr std::size_t kLargestPooled = std::size_t{1} << 20;
#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t kSpareBytesMax = 0;  // A recycled buffer would hide a use after free.
#else
constexpr std::size_t kSpareBytesMax = std::size_t{16} << 20;
#endif

// From about here malloc maps fresh memory each time, and page faults cost more than all the rest.
constexpr std::size_t kHugePagesFrom = std::size_t{8} << 20;

void advise_whole_pages(void* data, std::size_t size, int advice) {
  static const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  if (std::align(page, page, data, size) != nullptr) ::madvise(data, size - size % page, advice);
}

struct Spare {
  Spare* next;
};

// One stack for each power of two, so the buffer that is given out is the one still in the cache.
thread_local std::array<Spare*, std::bit_width(kLargestPooled) + 1> spares{};
thread_local std::size_t spare_bytes = 0;

}  // namespace

Buffer::Buffer(std::size_t min_size)
    : size_{min_size > kLargestPooled ? min_size : std::bit_ceil(std::max(min_size, kSmallest))} {
  if (size_ > kLargestPooled || spares[std::bit_width(size_)] == nullptr) {
    data_ = static_cast<char*>(::operator new(size_ + kBodyPadding));
    if (size_ >= kHugePagesFrom) advise_whole_pages(data_, size_, MADV_HUGEPAGE);
  } else {
    Spare*& top = spares[std::bit_width(size_)];
    data_ = reinterpret_cast<char*>(std::exchange(top, top->next));
    spare_bytes -= size_;
  }
  if (size_ >= kLarge) resources.large_buffer_bytes += static_cast<std::int64_t>(size_);
}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  release();
  data_ = std::exchange(other.data_, nullptr);
  size_ = std::exchange(other.size_, 0);
  return *this;
}

void Buffer::release() noexcept {
  if (data_ == nullptr) return;
  if (size_ >= kLarge) resources.large_buffer_bytes -= static_cast<std::int64_t>(size_);
  if (size_ > kLargestPooled || spare_bytes + size_ > kSpareBytesMax) {
    ::operator delete(data_);
  } else {
    Spare*& top = spares[std::bit_width(size_)];
    top = new (data_) Spare{top};
    spare_bytes += size_;
  }
  data_ = nullptr;
  size_ = 0;
}

void Buffer::wipe() { advise_whole_pages(data_, size_, MADV_DONTNEED); }

void Buffer::free_spares() {
  for (Spare*& top : spares) {
    while (top != nullptr) ::operator delete(std::exchange(top, top->next));
  }
  spare_bytes = 0;
}

}  // namespace weir::http
