#pragma once

#include <optional>
#include <span>

#include "accounts/caller.h"
#include "core/result.h"
#include "quota/demand.h"

namespace weir {

// Why a call was not held.
struct Verdict {
  const Claim* claim = nullptr;  // The limit in its way.
  Error refusal;
  bool may_wait = false;  // In line for other calls' holds; the refusal is for when time runs out.
};

// Sizes the claims to the levels that a failed hold read, lowering the cap if a quota cannot afford
// it. True if that changed an amount, so that another try may succeed.
bool resize_to_afford(std::span<Claim> claims, const Demand& demand,
                      std::optional<std::int64_t>& lowered_cap);

// For claims that failed with known levels and amounts that are neither loose nor to be resized.
Verdict judge(std::span<const Claim> claims, const Parties& parties, const Demand& demand,
              Time now);

// Whether a soft or shadow limit would have refused this call, which is now held, were it hard.
bool would_refuse(const Claim& claim, const Demand& demand);

// How long leaky buckets make this call, which is now held, wait for its turn.
Micros pacing_delay(std::span<const Claim> claims, Time now);
// Bounds that wait.
void bound_pacing(std::span<Claim> claims, Micros longest_wait);

// The lowest output_floor among the rates; kAmountMax if none counts output.
std::int64_t least_output_held(std::span<const Claim> claims, const Demand& demand);

}  // namespace weir
