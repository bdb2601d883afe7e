#include "quota/recount.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "accounts/directory.h"
#include "ledger/entry_rows.h"
#include "ledger/rollup_buffer.h"
#include "quota/charges.h"
#include "quota/claims.h"

namespace weir {
namespace {

// Every node's commits wait while these are read.
constexpr std::int64_t kRecountedEntriesMax = 100'000;
constexpr Micros kLongestRate = std::chrono::minutes{62};

// Sums use, so that Redis hears once of each bucket, window and session.
class UseTally {
 public:
  explicit UseTally(Time now) : now_{now} {}

  void add(const Claim& claim, Time ended) {
    if (claim.charge == 0 || claim.cell.until <= now_) return;
    const bool is_seat = claim.session != kNobody;
    Sum& sum = sums_[{claim.cell.id,
                      is_seat ? claim.session : claim.cell.until.time_since_epoch().count()}];
    sum.claim = claim;
    sum.ended = std::min(now_, std::max(sum.ended, ended));
    sum.state.advance(claim.cell, sum.ended);
    sum.state.charge(claim.cell, claim.charge, std::min(ended, sum.ended), sum.ended);
  }

  std::vector<SharedCounters::PastUse> finish() {
    std::vector<SharedCounters::PastUse> uses;
    for (auto& [name, sum] : sums_) {
      sum.state.advance(sum.claim.cell, now_);
      sum.claim.charge = sum.state.read(sum.claim.cell, now_).level;
      const bool is_seat = sum.claim.session != kNobody;
      if (sum.claim.charge > 0) uses.push_back({sum.claim, is_seat ? sum.ended : now_});
    }
    return uses;
  }

 private:
  struct Sum {
    Claim claim;
    CellState state;
    Time ended;
  };

  Time now_;
  absl::flat_hash_map<std::pair<CellId, std::int64_t>, Sum> sums_;
};

void add_deployment_use(UseTally& tally, const Entry& entry, const Config& config) {
  const auto served =
      std::ranges::find(config.deployments, entry.deployment, &DeploymentConfig::id);
  if (served == config.deployments.end() || !is_call(entry.outcome)) return;
  for (const Limit& limit : served->limits) {
    if (limit.is_quota()) continue;
    const Claim claim{.cell = cell_for(limit, deployment_owner(served->id), {}, entry.id.time),
                      .charge = measure(limit.unit, entry.totals())};
    tally.add(claim, entry.id.time + entry.duration);
  }
}

}  // namespace

std::vector<SharedCounters::PastUse> recount_rates(Database& db, const Accounts& accounts,
                                                   std::int64_t after, std::int64_t through,
                                                   Time now) {
  const std::shared_ptr<const Config> config = accounts.directory().config();
  UseTally tally{now};
  for (Rows rows =
           db.query("SELECT * FROM entries WHERE sequence > ? AND sequence <= ? "
                    "AND admitted_at + duration > ? ORDER BY sequence",
                    std::max(after, through - kRecountedEntriesMax), through, now - kLongestRate);
       rows.next();) {
    const Entry entry = read_entry(rows);
    for (const Claim& claim : rate_charges(entry, accounts, false, now)) {
      // A request counts from its admission, and tokens from the call's end.
      tally.add(claim, entry.id.time + (claim.spent_at_once ? Micros{0} : entry.duration));
    }
    add_deployment_use(tally, entry, *config);
  }
  return tally.finish();
}

}  // namespace weir
