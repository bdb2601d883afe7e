#include "gateway/cached_shares.h"

#include <absl/hash/hash.h>

namespace weir {
namespace {

constexpr std::uint64_t kShareMask = (1U << 24U) - 1;
constexpr std::int64_t kWholeShare = 10'000'000;

std::uint64_t hash_of(OwnerId key, std::string_view session) {
  return absl::HashOf(key, absl::string_view{session.data(), session.size()});
}

}  // namespace

void CachedShares::note(OwnerId key, std::string_view session, const TokenUsage& usage) {
  if (session.empty() || usage.input == 0) return;
  const std::uint64_t hash = hash_of(key, session);
  const auto share = static_cast<std::uint64_t>(usage.cached * kWholeShare / usage.input);
  slots_[hash % slots_.size()] = (hash & ~kShareMask) | share;
}

std::int64_t CachedShares::cached_part(OwnerId key, std::string_view session,
                                       std::int64_t input) const {
  const std::uint64_t hash = hash_of(key, session);
  const std::uint64_t slot = slots_[hash % slots_.size()];
  if ((slot & ~kShareMask) != (hash & ~kShareMask)) return 0;
  return (input * static_cast<std::int64_t>(slot & kShareMask) + kWholeShare / 2) / kWholeShare;
}

}  // namespace weir
