#include "quota/grant_split.h"

#include <algorithm>

#include "quota/claims.h"

namespace weir {
namespace {

struct Debt {
  const Claim* quota;
  std::int64_t unpaid;
  std::int64_t own_room;  // Of the quota's own allowance.
};

}  // namespace

void extend_by_grants(std::span<Claim> claims, Time now) {
  for (Claim& claim : claims) {
    if (claim.role != Claim::Role::limit) continue;
    const Granted granted = granted_to(claim, claims, now);
    claim.capacity = std::min(kAmountMax, claim.capacity + granted.paid + granted.left);
    claim.reserved = std::min(granted.left, claim.reading.held_earlier);
  }
}

std::vector<GrantPayment> split_among_grants(std::span<const Claim> claims, const Totals& charge,
                                             Time admitted, Time held_until) {
  std::vector<Debt> debts;
  for (const Claim& claim : claims) {
    if (claim.role != Claim::Role::limit || claim.limit->mode == Mode::shadow) continue;
    const std::int64_t own_use = claim.reading.level - granted_to(claim, claims, admitted).paid;
    debts.push_back({&claim, measure(claim, charge) - claim.discount,
                     std::max<std::int64_t>(0, claim.limit->limit - own_use)});
  }

  std::vector<GrantPayment> payments;
  for (const Claim& total : claims) {  // Grants come in order of expiry.
    if (total.role != Claim::Role::grant_total) continue;
    const auto is_covered = [&](const Debt& debt) {
      return debt.quota->party == total.party && total.grant->extends(*debt.quota->limit);
    };
    const bool expires_first = std::ranges::none_of(debts, [&](const Debt& debt) {
      return is_covered(debt) && debt.quota->cell.until <= total.grant->expires;
    });
    std::int64_t owed = 0;
    for (const Debt& debt : debts) {
      if (!is_covered(debt)) continue;
      owed = std::max(owed, debt.unpaid - (expires_first ? 0 : debt.own_room));
    }
    const Time drawn_at = std::max(admitted, std::min(total.grant->starts, held_until));
    const std::int64_t paid = std::min(owed, left_of(total, drawn_at));
    if (paid == 0) continue;
    payments.push_back({total.grant->id, paid});
    for (Debt& debt : debts) debt.unpaid -= is_covered(debt) ? paid : 0;
  }
  return payments;
}

}  // namespace weir
