#include "ledger/amendments.h"

#include <algorithm>

#include "ledger/entry_rows.h"

namespace weir {
namespace {

template <typename Share>
void add_shares(std::vector<Share>& sums, const std::vector<Share>& more, OwnerId Share::* id,
                std::int64_t Share::* amount) {
  for (const Share& share : more) {
    const auto found = std::ranges::find(sums, share.*id, id);
    if (found == sums.end()) {
      sums.push_back(share);
    } else {
      (*found).*amount += share.*amount;
    }
  }
}

}  // namespace

void amend(Entry& call, const Entry& amendment) {
  if (is_one_owners(amendment.outcome)) return;  // It is one owner's, not the call's.
  if (amendment.outcome == Outcome::refund) call.outcome = Outcome::refund;
  call.requests += amendment.requests;
  call.usage += amendment.usage;
  call.cost += amendment.cost;
  call.price = amendment.price;
  add_shares(call.grants, amendment.grants, &GrantPayment::grant, &GrantPayment::amount);
  add_shares(call.discounts, amendment.discounts, &Discount::owner, &Discount::tokens);
}

Entry net_charge(Database& db, Entry call) {
  Rows rows = db.query("SELECT * FROM entries WHERE amends > 0 AND amends = ? ORDER BY sequence",
                       call.sequence);
  while (rows.next()) amend(call, read_entry(rows));
  return call;
}

}  // namespace weir
