#pragma once

#include <absl/container/inlined_vector.h>

#include <span>
#include <string>

#include "accounts/caller.h"
#include "limits/claim.h"

namespace weir {

// Where an owner stands against one limit. Refusals, headers and /v1/usage all come from this.
struct Standing {
  enum class State : std::uint8_t { ok, warning, exhausted };

  const Party* party = nullptr;
  const Limit* limit = nullptr;
  std::int64_t size = 0;     // The limit, or a bucket's burst.
  std::int64_t granted = 0;  // What grants have paid in this window, and what they have left.
  std::int64_t used = 0;
  std::int64_t held = 0;
  Time resets_at = kNever;  // When `used` will be 0.

  [[nodiscard]] std::int64_t allowance() const { return size + granted; }
  [[nodiscard]] std::int64_t remaining() const {
    return std::max<std::int64_t>(0, allowance() - used - held);
  }
  [[nodiscard]] std::int64_t percent_of(std::int64_t amount) const;
  [[nodiscard]] State state() const;
  // "the key's limit of 60 requests per minute"
  [[nodiscard]] std::string subject() const;
  [[nodiscard]] std::string reset_text() const;  // Rounded up to a second.
};

using Standings = absl::InlinedVector<Standing, 16>;

Standing standing_of(const Claim& claim, std::span<const Claim> claims, const Parties& parties,
                     Time now);
// One for each limit of the caller's own, so none for a deployment. They point into `parties`.
Standings standings_of(std::span<const Claim> claims, const Parties& parties, Time now);

}  // namespace weir
