#include "quota/demand.h"

#include <algorithm>

#include "limits/call_size.h"

namespace weir {
namespace {

constexpr std::int64_t kRateOutputHeld = 4096;

std::int64_t amount_of(const Claim& claim, const Demand& demand, std::int64_t input,
                       std::int64_t output) {
  if (output > 0) output += demand.extra_output;
  const Unit unit = claim.limit->unit;
  const bool is_priced = unit == Unit::usd && demand.price;
  return CallSize{input, output, is_priced ? demand.price->cost(input, output) : 0}.in(unit);
}

// The reverse of amount_of, for claims that count output.
std::int64_t output_within(const Claim& claim, const Demand& demand, std::int64_t input,
                           std::int64_t amount) {
  if (claim.limit->unit == Unit::usd) {
    return demand.price ? demand.price->output_within(amount, input) - demand.extra_output
                        : kAmountMax;
  }
  return (claim.limit->unit == Unit::tokens ? amount - input : amount) - demand.extra_output;
}

// An estimate may be low, so a quota holds the bound for as long as that fits.
std::int64_t input_for(const Claim& claim, const Demand& demand) {
  if (!demand.input) return demand.input_bound;
  if (demand.input_is_estimate && claim.cell.from_ledger &&
      amount_of(claim, demand, demand.input_bound, demand.cap_min * demand.choices) <=
          claim.room()) {
    return demand.input_bound;
  }
  return *demand.input;
}

std::int64_t context_left(const Demand& demand) {
  const std::int64_t left = demand.context - demand.input.value_or(0);
  return left > 0 ? left : kAmountMax;
}

std::int64_t worst_output(const Demand& demand) {
  if (demand.cap) return *demand.cap;
  if (demand.model_max_output == 0) return kAssumedMaxOutput;
  return demand.input_is_estimate ? demand.model_max_output
                                  : std::min(demand.model_max_output, context_left(demand));
}

std::int64_t likely_output(const Claim& rate, const Demand& demand) {
  if (demand.cap) return std::min(*demand.cap, std::max(demand.usual_output, kRateOutputHeld));
  return std::max(demand.usual_output, output_floor(rate, demand));
}

}  // namespace

bool counts_input(const Claim& claim) {
  const Unit unit = claim.limit->unit;
  return claim.role == Claim::Role::limit &&
         (unit == Unit::tokens || unit == Unit::input_tokens || unit == Unit::usd);
}

bool counts_output(const Claim& claim) {
  const Unit unit = claim.limit->unit;
  return claim.role == Claim::Role::limit &&
         (unit == Unit::tokens || unit == Unit::output_tokens || unit == Unit::usd);
}

std::int64_t output_floor(const Claim& rate, const Demand& demand) {
  return std::clamp<std::int64_t>(output_within(rate, demand, 0, rate.limit->limit / 10), 1,
                                  kRateOutputHeld);
}

bool size_claims(std::span<Claim> claims, const Demand& demand,
                 std::optional<std::int64_t> lowered_cap) {
  bool changed = false;
  for (Claim& claim : claims) {
    if (claim.role != Claim::Role::limit) continue;
    const std::int64_t before = claim.amount;
    const bool is_quota = claim.cell.from_ledger;
    std::int64_t output = 0;
    if (counts_output(claim)) {
      output = is_quota ? worst_output(demand) : likely_output(claim, demand);
      output = std::min(output, lowered_cap.value_or(output)) * demand.choices;
    }
    claim.amount = amount_of(claim, demand, input_for(claim, demand), output);
    // A lowered cap must leave the input its room in the context, so that too needs a count.
    const bool bounds_cap = lowered_cap && demand.context > 0 && is_quota && counts_output(claim);
    claim.needs_headroom = !demand.input && (counts_input(claim) || bounds_cap);
    // A call that a rate could never hold in full takes the whole bucket, and so runs alone.
    if (!is_quota && claim.amount >= claim.capacity) {
      claim.amount = std::max(claim.capacity, least_amount(claim, demand));
    }
    // Nothing else bounds the sum of the holds on a quota that refuses no one.
    if (is_quota && !claim.binding) claim.amount = std::min(claim.amount, claim.capacity);
    changed |= claim.amount != before;
  }
  return changed;
}

std::int64_t least_amount(const Claim& claim, const Demand& demand) {
  if (!claim.cell.from_ledger) {
    return std::max<std::int64_t>(1, amount_of(claim, demand, input_for(claim, demand), 0));
  }
  const std::int64_t output = std::min(demand.cap_min, worst_output(demand)) * demand.choices;
  return amount_of(claim, demand, input_for(claim, demand), output);
}

std::optional<std::int64_t> affordable_cap(std::span<const Claim> claims, const Demand& demand) {
  std::int64_t cap = kAmountMax;
  for (const Claim& claim : claims) {
    if (!claim.binding || !claim.cell.from_ledger || !counts_output(claim)) continue;
    cap = std::min(
        cap, output_within(claim, demand, input_for(claim, demand), claim.room()) / demand.choices);
  }
  if (cap >= worst_output(demand)) return std::nullopt;
  return std::min(cap, context_left(demand));
}

bool needs_assumed_cap(std::span<const Claim> claims, const Demand& demand) {
  if (demand.cap || demand.model_max_output > 0 || context_left(demand) <= kAssumedMaxOutput) {
    return false;
  }
  // With ten times the room that all calls hold, cutting an answer short would protect nothing.
  return std::ranges::any_of(claims, [](const Claim& claim) {
    return claim.binding && claim.cell.from_ledger && counts_output(claim) && claim.amount > 0 &&
           claim.in_flight() > claim.room() / 10;
  });
}

}  // namespace weir
