#pragma once

#include "diagnosis/recent_table.h"
#include "protocols/request_shape.h"

namespace weir {

// The prompts that have been paid for lately. A fingerprint is keyed for one caller's key, so
// callers never meet here.
class Prefixes {
 public:
  // How many of the prompt's `tokens` an earlier one began with. Remembers the prompt.
  std::int64_t add(const RequestShape& shape, std::int64_t tokens);

 private:
  [[nodiscard]] std::int64_t known_tokens(const RequestShape& shape, std::int64_t tokens) const;

  // The tokens up to there, if a prompt ended there; else 0.
  RecentTable<std::uint32_t> part_ends_{1U << 20U};
  RecentTable<bool> steps_{1U << 20U};
};

}  // namespace weir
