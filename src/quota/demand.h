#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "limits/claim.h"
#include "tokens/price.h"

// How much a call holds: the policy of docs/limits.md, with no state and no I/O.
namespace weir {

// What a quota holds for a call with no cap, if its model's maximum is unknown.
inline constexpr std::int64_t kAssumedMaxOutput = 32'768;

// What a call may use, as far as its request shows.
struct Demand {
  std::int64_t input_bound = 0;       // Never below the input's tokens: its bytes.
  std::optional<std::int64_t> input;  // Counted, once the bound has proved too loose.
  bool input_is_estimate = false;     // Counted with another vocabulary than the model's.
  std::optional<std::int64_t> cap;    // Of output, for each choice.
  std::int64_t cap_min = 1;           // A cap cannot be lowered past this.
  std::int64_t choices = 1;
  std::int64_t extra_output = 0;      // Billed on top of the cap, so no lower cap can save it.
  std::int64_t model_max_output = 0;  // 0: unknown.
  std::int64_t context = 0;           // 0: unknown.
  std::int64_t usual_output = 0;      // The caller's recent 95th percentile.
  std::optional<PriceCeiling> price;  // Empty: the model has no known price.
};

// Whether the claim's amount depends on the size of the input, or of the output.
bool counts_input(const Claim& claim);
bool counts_output(const Claim& claim);

// The least output that a rate holds for a call with no cap.
std::int64_t output_floor(const Claim& rate, const Demand& demand);

// Sets each claim's amount. `lowered_cap` stands in for the demand's cap. A quota's reading, if it
// has one, decides between the input's bound and its estimate. True if any amount changed.
bool size_claims(std::span<Claim> claims, const Demand& demand,
                 std::optional<std::int64_t> lowered_cap);

// What the call needs of this claim's cell at the very least.
std::int64_t least_amount(const Claim& claim, const Demand& demand);

// The cap that the hard quotas can afford once other calls' holds are gone. Empty if they afford
// the worst case. Every one of them must have room for least_amount().
std::optional<std::int64_t> affordable_cap(std::span<const Claim> claims, const Demand& demand);

// For claims that are held: whether kAssumedMaxOutput must be sent as the call's cap, because a
// longer output could take a hard quota past its limit.
bool needs_assumed_cap(std::span<const Claim> claims, const Demand& demand);

}  // namespace weir
