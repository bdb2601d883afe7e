#include "protocols/memo.h"

#include <xxhash.h>
#ifdef __x86_64__
#include <xxh_x86dispatch.h>  // Picks the widest vectors that the CPU has.
#endif

#include <random>

#include "core/crypto.h"

namespace weir {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr std::uint64_t kNumberMask = 0xFFFF'FFFF;

}  // namespace

Fingerprint Fingerprint::of(std::string_view bytes) {
  static const std::string kSecret = random_bytes(192);
  const XXH128_hash_t hash =
      XXH3_128bits_withSecret(bytes.data(), bytes.size(), kSecret.data(), kSecret.size());
  return {hash.low64, hash.high64};
}

Fingerprint Fingerprint::then(const Fingerprint& next) const {
  const std::array words{low, high, next.low, next.high};
  return of({reinterpret_cast<const char*>(words.data()), sizeof words});
}

std::optional<std::uint32_t> Memo::Slot::number_for(const Fingerprint& key) const {
  const std::uint64_t seen = word.load(kRelaxed);
  if ((seen ^ key.low) > kNumberMask || (check.load(kRelaxed) ^ seen) != key.high) {
    return std::nullopt;
  }
  return static_cast<std::uint32_t>(seen);
}

std::optional<std::uint32_t> Memo::find(const Fingerprint& key) const {
  for (const Slot& slot : buckets_[key.low % buckets_.size()].slots) {
    if (const auto number = slot.number_for(key)) return number;
  }
  return std::nullopt;
}

void Memo::keep(const Fingerprint& key, std::uint32_t number) {
  auto& slots = buckets_[key.low % buckets_.size()].slots;
  thread_local std::minstd_rand random;
  const auto number_in = [](const Slot* slot) { return slot->word.load(kRelaxed) & kNumberMask; };
  Slot* chosen = &slots[random() % slots.size()];
  if (Slot* other = &slots[random() % slots.size()]; number_in(other) < number_in(chosen)) {
    chosen = other;
  }
  for (Slot& slot : slots) {
    if (slot.word.load(kRelaxed) == 0 || slot.number_for(key)) {
      chosen = &slot;
      break;
    }
  }
  const std::uint64_t word = (key.low & ~kNumberMask) | number;
  chosen->word.store(word, kRelaxed);
  chosen->check.store(word ^ key.high, kRelaxed);
}

}  // namespace weir
