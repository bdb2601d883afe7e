#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "tokens/vocabulary_tables.h"

namespace weir::bpe {

// The counts of short pieces that took a search. A text's rare words and names tend to recur.
class RecentPieces {
 public:
  void prefetch(ShortText text) const { __builtin_prefetch(&entries_[slot_of(text)]); }

  // 0 if it is not known.
  [[nodiscard]] std::int64_t find(ShortText text) const {
    const ShortText entry = entries_[slot_of(text)];
    const std::uint64_t tokens = entry.high >> kCountShift;
    return entry.difference(with_count(text, tokens)) == 0 ? static_cast<std::int64_t>(tokens) : 0;
  }

  void keep(ShortText text, std::int64_t tokens) {
    entries_[slot_of(text)] = with_count(text, static_cast<std::uint64_t>(tokens));
  }

 private:
  static constexpr int kSlotBits = 14;
  // The count is at most the size, so the two share a byte.
  static constexpr int kCountShift = 60;

  static std::size_t slot_of(ShortText text) { return text.hash() >> (64 - kSlotBits); }
  static ShortText with_count(ShortText text, std::uint64_t tokens) {
    return {text.low, text.high | tokens << kCountShift};
  }

  std::array<ShortText, 1U << kSlotBits> entries_;
};

}  // namespace weir::bpe
