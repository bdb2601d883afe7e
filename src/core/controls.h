#pragma once

#include <cstdint>
#include <optional>

namespace weir {

// Cost controls of a key or plan. Each is off unless set.
struct Controls {
  std::optional<std::int64_t> default_output_tokens;  // The cap of a call that declares none.
  std::optional<std::int64_t> max_output_tokens;      // No call gets a higher cap, or none.
  std::optional<std::int64_t> max_context_tokens;     // Older turns are trimmed to fit.
  std::optional<bool> prompt_caching;
  std::optional<int> cached_token_permille;  // What a cached token weighs in token limits.

  // Takes each that `other` sets.
  void overlay(const Controls& other);
  bool operator==(const Controls&) const = default;
};

}  // namespace weir
