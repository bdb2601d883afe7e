#pragma once

#include <atomic>
#include <string_view>
#include <vector>

#include "core/units.h"

namespace weir {

// How much of each session's last input came from the provider's cache, so that a call cut short
// before its usage arrives is not charged as if nothing had. Thread-safe, and of fixed size: a
// session that loses its place to another counts as uncached.
class CachedShares {
 public:
  void note(OwnerId key, std::string_view session, const TokenUsage& usage);
  [[nodiscard]] std::int64_t cached_part(OwnerId key, std::string_view session,
                                         std::int64_t input) const;

 private:
  // A session's hash above, its share in the low bits.
  std::vector<std::atomic<std::uint64_t>> slots_ = std::vector<std::atomic<std::uint64_t>>(65'536);
};

}  // namespace weir
