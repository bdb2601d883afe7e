#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "incidents/award.h"
#include "storage/database.h"

// What each owner was given.
namespace weir::incidents {

struct Receipt {
  Strategy strategy = Strategy::refund;
  Nothing nothing = Nothing::something;
  json::array items;
};

// An award as its receipt stores it.
struct ReceiptText {
  explicit ReceiptText(const Award& award);

  Strategy strategy;
  Nothing nothing;
  std::string items;
  std::string covers;
  Time covers_until = kEpoch;
};

void save_receipt(Database& db, std::int64_t incident, OwnerId owner, const ReceiptText& receipt,
                  Time now);
// The owners from `first` to `last` that have one, each with whether it gave anything.
absl::flat_hash_map<OwnerId, bool> receipt_holders(Database& db, std::int64_t incident,
                                                   OwnerId first, OwnerId last);
std::optional<Receipt> find_receipt(Database& db, std::int64_t incident, OwnerId owner);
// The latest that gave these owners anything, as /v1/usage shows them.
json::array receipts_json(Database& db, const Owners& owners);

using CoversByOwner = absl::flat_hash_map<OwnerId, std::vector<Cover>>;
// Everyone's, that reach past `time`.
CoversByOwner covers_after(Database& db, Time time);
CoversByOwner covers_of(Database& db, const Owners& owners, Time admitted);

void save_reversal(Database& db, OwnerId owner, const Entry& entry);
// What compensation took off the rollups of a run of owners, as rollups that put it back.
void for_each_reversal(Database& db, std::pair<OwnerId, OwnerId> first_and_last, Window span,
                       absl::FunctionRef<void(OwnerId, const Rollup&)> visit);

}  // namespace weir::incidents
