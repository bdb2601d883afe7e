#include "diagnosis/prefixes.h"

#include <span>

namespace weir {
namespace {

std::uint64_t address_of(const PrefixMark& mark) { return fold(mark.hash, mark.bytes); }

// The furthest that the table has, which is not misled by its having forgotten an earlier one.
template <typename T>
const PrefixMark* last_known(std::span<const PrefixMark> marks, const RecentTable<T>& table) {
  for (std::size_t index = marks.size(); index-- > 0;) {
    if (table.find(address_of(marks[index])) != nullptr) return &marks[index];
  }
  return nullptr;
}

std::uint32_t first_after(std::span<const PrefixMark> marks, std::uint32_t bytes) {
  const auto next = std::ranges::upper_bound(marks, bytes, {}, &PrefixMark::bytes);
  return next == marks.end() ? UINT32_MAX : next->bytes;
}

}  // namespace

std::int64_t Prefixes::add(const RequestShape& shape, std::int64_t tokens) {
  for (const PrefixMark& mark : shape.part_ends) part_ends_.prefetch(address_of(mark));
  for (const PrefixMark& mark : shape.steps) steps_.prefetch(address_of(mark));
  const std::int64_t known = known_tokens(shape, tokens);
  for (const PrefixMark& mark : shape.steps) steps_[address_of(mark)] = true;
  for (const PrefixMark& mark : shape.part_ends) part_ends_[address_of(mark)];
  part_ends_[address_of(shape.part_ends.back())] =
      static_cast<std::uint32_t>(std::min<std::int64_t>(tokens, UINT32_MAX));
  return known;
}

// Exact where it continues an earlier prompt, and elsewhere in proportion to the bytes.
std::int64_t Prefixes::known_tokens(const RequestShape& shape, std::int64_t tokens) const {
  const PrefixMark* end = last_known(shape.part_ends, part_ends_);
  const PrefixMark* step = last_known(shape.steps, steps_);
  const std::uint32_t all_bytes = shape.part_ends.back().bytes;
  double bytes = 0;
  if (end != nullptr && (step == nullptr || step->bytes <= end->bytes)) {
    if (const std::uint32_t exact = *part_ends_.find(address_of(*end)); exact > 0) {
      return std::min<std::int64_t>(exact, tokens);
    }
    bytes = end->bytes;
  } else if (step != nullptr) {
    // They part somewhere before the next mark.
    const std::uint32_t next = std::min({first_after(shape.steps, step->bytes),
                                         first_after(shape.part_ends, step->bytes), all_bytes});
    bytes = (static_cast<double>(step->bytes) + next) / 2;
  }
  return static_cast<std::int64_t>(bytes / std::max(all_bytes, 1U) * static_cast<double>(tokens));
}

}  // namespace weir
