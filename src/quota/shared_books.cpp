#include "quota/shared_books.h"

#include <algorithm>

#include "quota/recount.h"

namespace weir {
namespace {

// Finds what a node did that died between Redis and its commit, even if nothing more is charged.
constexpr auto kCheckInterval = std::chrono::seconds{1};

}  // namespace

void SharedBooks::add(Charge charge, std::int64_t sequence) {
  if (charges_.empty()) sequence_before_ = sequence - 1;
  for (const Claim& claim : charge.hold->claims) {
    if (claim.grant != nullptr) grants_.insert(claim.grant->id);
  }
  charges_.push_back(std::move(charge));
}

bool SharedBooks::is_due() const {
  return !charges_.empty() || counters_.needs_check() ||
         std::chrono::steady_clock::now() >= next_check_;
}

bool SharedBooks::hides_payments(std::span<const Claim> claims) const {
  return !is_checked_ || std::ranges::any_of(claims, [this](const Claim& claim) {
    return claim.grant != nullptr && grants_.contains(claim.grant->id);
  });
}

bool SharedBooks::is_connected() const {
  return counters_.state() == SharedCounters::State::connected;
}

std::vector<SharedBooks::Charge> SharedBooks::send(Database* db, std::int64_t last_sequence,
                                                   Time now) {
  std::vector<Charge> charges = std::exchange(charges_, {});
  grants_.clear();
  is_checked_ = true;
  next_check_ = std::chrono::steady_clock::now() + kCheckInterval;

  std::vector<SharedCounters::Settlement> settlements;
  settlements.reserve(charges.size());
  for (const Charge& charge : charges) settlements.push_back({charge.hold->claims, charge.ended});
  const std::int64_t before = charges.empty() ? last_sequence : sequence_before_;
  SharedCounters::Recount recount;
  if (db != nullptr) {
    recount = [&](std::int64_t after) { return recount_rates(*db, accounts_, after, before, now); };
  }
  for (Charge& charge : charges) {
    if (!charge.outdated.empty()) settlements.push_back({charge.outdated, now});
  }
  counters_.book(settlements, before, before + std::ssize(charges), now, recount);
  return charges;
}

Claims SharedBooks::end_batch(Time now) {
  is_checked_ = false;
  return counters_.end_lingering(now);
}

void SharedBooks::hold_deferred(const Claim& claim, Time now) {
  Claim more{.cell = claim.cell, .amount = claim.charge};
  counters_.take(more, now);
  deferred_.add(more.cell, more.amount);
}

}  // namespace weir
