#include "diagnosis/batch.h"

#include <algorithm>

namespace weir {
namespace {

constexpr std::size_t kBatchBreakdownsMax = 16'384;
constexpr std::int64_t kBatchEntriesMax = 200'000;

}  // namespace

Breakdown& Batch::breakdown_for(const Charge& charge) {
  const Owners& owners = charge.owners;
  const bool is_use = counts_beyond_owners(charge.outcome);
  const std::int64_t plan =
      is_use && !charge.plan.empty() ? Subject::id_of_plan(charge.plan) : kNobody;
  const OwnerId gateway = is_use ? kGateway : kNobody;
  return breakdowns_[{bucket_of(charge.admitted).time_since_epoch().count(),
                      Subjects{gateway, owners.team, owners.user, owners.key, plan}}];
}

std::vector<Batch::Share> Batch::shares() const {
  std::vector<Share> shares;
  for (const auto& [name, breakdown] : breakdowns_) {
    for (const std::int64_t subject : name.second) {
      if (subject != kNobody) shares.push_back({Time{Micros{name.first}}, subject, &breakdown});
    }
  }
  std::ranges::sort(shares, {},
                    [](const Share& share) { return std::pair{share.bucket, share.subject}; });
  return shares;
}

std::vector<Batch::Share> Batch::shares_of(std::int64_t subject, Time from, Time to) const {
  std::vector<Share> shares;
  for (const auto& [name, breakdown] : breakdowns_) {
    const Time bucket{Micros{name.first}};
    if (bucket >= from && bucket < to && std::ranges::count(name.second, subject) > 0) {
      shares.push_back({bucket, subject, &breakdown});
    }
  }
  return shares;
}

bool Batch::is_full() const {
  return size() >= kBatchBreakdownsMax || through - after >= kBatchEntriesMax;
}

}  // namespace weir
