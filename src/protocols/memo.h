#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

namespace weir {

// A 128-bit hash under a secret of this process, so that a caller cannot aim for a collision.
struct Fingerprint {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  static Fingerprint of(std::string_view bytes);
  // Of this followed by that.
  [[nodiscard]] Fingerprint then(const Fingerprint& next) const;
};

// Remembers a number for each of about 130,000 fingerprints, in 2 MB and with no lock. To make
// room it forgets at random, smaller numbers sooner. Thread-safe.
class Memo {
 public:
  [[nodiscard]] std::optional<std::uint32_t> find(const Fingerprint& key) const;
  void keep(const Fingerprint& key, std::uint32_t number);

 private:
  // The words are written apart. `check` depends on both, so a torn slot matches no key.
  struct Slot {
    std::atomic<std::uint64_t> word;  // Half of the key's low word, and the number.
    std::atomic<std::uint64_t> check;

    [[nodiscard]] std::optional<std::uint32_t> number_for(const Fingerprint& key) const;
  };
  struct alignas(64) Bucket {
    std::array<Slot, 4> slots;
  };

  std::array<Bucket, std::size_t{1} << 15> buckets_;
};

}  // namespace weir
