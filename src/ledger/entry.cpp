#include "ledger/entry.h"

#include <algorithm>
#include <array>

namespace weir {

std::string_view name_of(Outcome outcome) {
  constexpr std::array<std::string_view, 7> kNames{"success", "provider_error", "caller_left",
                                                   "refund",  "correction",     "compensation",
                                                   "imported"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

Totals Entry::totals() const {
  return {requests, usage.input, usage.cached, usage.output, usage.reasoning, cost};
}

std::int64_t Entry::discount_for(OwnerId owner) const {
  const auto found = std::ranges::find(discounts, owner, &Discount::owner);
  return found == discounts.end() ? 0 : found->tokens;
}

Entry Entry::refund() const {
  Entry refund = *this;
  refund.id = RequestId::make(id.time);
  refund.outcome = Outcome::refund;
  refund.amends = sequence;
  refund.shape.clear();
  refund.requests = -requests;
  refund.usage = -usage;
  refund.cost = -cost;
  for (GrantPayment& payment : refund.grants) payment.amount = -payment.amount;
  for (Discount& discount : refund.discounts) discount.tokens = -discount.tokens;
  return refund;
}

}  // namespace weir
