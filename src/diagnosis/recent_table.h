#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>

namespace weir {

// Folds a value into a hash.
inline std::uint64_t fold(std::uint64_t hash, std::uint64_t value) {
  const __uint128_t product = __uint128_t{hash ^ 0x2d358dccaa6c78a5} * (value ^ 0x8bb84b93962eacc9);
  return static_cast<std::uint64_t>(product ^ (product >> 64U));
}

// A cache of fixed size, addressed by hash, that forgets what was used least recently. It takes
// memory only as it fills. A new value is all zeros.
template <typename T>
class RecentTable {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  // `capacity` is a power of two.
  explicit RecentTable(std::size_t capacity)
      : mask_{capacity / kWays - 1}, sets_{map_zeros(capacity / kWays * sizeof(Set))} {}

  void prefetch(std::uint64_t hash) const { __builtin_prefetch(&set_of(hash)); }

  [[nodiscard]] const T* find(std::uint64_t hash) const {
    const Set& set = set_of(hash);
    const std::size_t way = set.way_of(hash);
    return way == kWays ? nullptr : &set.values[way];
  }

  // The reference lasts until the next call.
  T& operator[](std::uint64_t hash) {
    Set& set = set_of(hash);
    const std::size_t found = set.way_of(hash);
    if (found == 0) return set.values[0];
    const T value = found == kWays ? T{} : set.values[found];
    for (std::size_t way = std::min(found, kWays - 1); way > 0; --way) {
      set.tags[way] = set.tags[way - 1];
      set.values[way] = set.values[way - 1];
    }
    set.tags[0] = tag_of(hash);
    return set.values[0] = value;
  }

 private:
  static constexpr std::size_t kWays = 4;

  struct Set {
    std::array<std::uint32_t, kWays> tags;  // The latest first; 0 if empty.
    std::array<T, kWays> values;

    [[nodiscard]] std::size_t way_of(std::uint64_t hash) const {
      return std::ranges::find(tags, tag_of(hash)) - tags.begin();
    }
  };

  struct Unmap {
    void operator()(Set* sets) const { ::munmap(sets, bytes); }
    std::size_t bytes;
  };
  using Sets = std::unique_ptr<Set, Unmap>;

  // Not calloc: mimalloc's writes the zeros, and so takes every page at once.
  static Sets map_zeros(std::size_t bytes) {
    void* pages =
        ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc{};
    return {static_cast<Set*>(pages), Unmap{bytes}};
  }

  static std::uint32_t tag_of(std::uint64_t hash) {
    return static_cast<std::uint32_t>(hash >> 32U) | 1U;
  }
  [[nodiscard]] Set& set_of(std::uint64_t hash) const { return sets_.get()[hash & mask_]; }

  std::size_t mask_;
  Sets sets_;
};

}  // namespace weir
