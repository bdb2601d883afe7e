#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <mutex>

#include "core/units.h"

namespace weir {

// How long each key's replies run, for sizing holds on rates. A key is remembered only while its
// replies exceed what is held anyway. Thread-safe.
class RecentOutputs {
 public:
  // The 95th percentile; 0 if nothing is remembered.
  [[nodiscard]] std::int64_t usual(OwnerId key) const;
  void note(OwnerId key, std::int64_t output, std::int64_t held_anyway);

 private:
  static constexpr std::size_t kSamples = 60;
  static constexpr std::size_t kKeysMax = 100'000;
  struct History {
    std::array<std::int32_t, kSamples> outputs{};
    std::uint32_t count = 0;
    std::uint32_t short_streak = 0;
    std::int32_t usual = 0;
  };

  mutable std::mutex mutex_;
  absl::flat_hash_map<OwnerId, History> histories_;
};

}  // namespace weir
