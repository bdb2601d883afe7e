#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "accounts/caller.h"

// The calls that a simulation replays, from the ledger or from a trace.
namespace weir::simulation {

inline constexpr std::int64_t kReplayedCallsMax = 5'000'000;

// Small, since millions are in memory at once. Members that are not known are negative.
struct PastCall {
  Time arrival;
  Micros duration{-1};
  Nanodollars cost = -1;
  const std::string* model = nullptr;  // Kept by the workload, as is the session.
  const std::string* session = nullptr;
  std::int32_t input = 0;
  std::int32_t cached = 0;
  std::int32_t output = 0;
  std::int32_t cap = -1;  // The max_tokens that it declared.
  std::int32_t key = 0;   // Tells one owner's keys apart.
  bool failed = false;    // At the provider, so it spends no quota.
};

// One owner that would have the proposed plan.
struct Subject {
  Party party;
  std::string name;
  std::string alias;
  std::vector<Rollup> earlier_use;  // From before the first call, for quotas that began earlier.
  std::deque<PastCall> calls;       // In any order.
};

class Workload {
 public:
  // Refuses more than kReplayedCallsMax.
  Result<> add(Subject& subject, PastCall call, std::string_view model, std::string_view session);

  std::map<OwnerId, Subject> subjects;
  Time reported_from = kEpoch;  // Earlier calls only fill the counters.
  std::int64_t skipped = 0;     // Calls that no owner of the plan would answer for.

 private:
  const std::string* keep(std::string_view name);

  std::set<std::string, std::less<>> names_;
  std::int64_t size_ = 0;
};

}  // namespace weir::simulation
