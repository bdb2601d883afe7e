#include "diagnosis/follower.h"

#include <map>

#include "diagnosis/breakdown_rows.h"
#include "diagnosis/classifier.h"

namespace weir {
namespace {

constexpr std::int64_t kEntriesPerAdvance = 20'000;
constexpr std::int64_t kEntriesToWarmUp = 50'000;
// When a whole plan changes, its own alert says so.
constexpr std::size_t kKeyShiftsPerBatchMax = 20;

}  // namespace

struct Follower::State {
  // Reads the latest stored entries again, to know the conversations and norms that are under way.
  State(Database& db, std::int64_t done_through) : gathering{done_through} {
    Batch discarded{0};
    Breakdown ignored;
    for_each_charge(db, done_through - kEntriesToWarmUp, done_through, [&](const Charge& charge) {
      classifier.add(charge, ignored);
      watch(charge, discarded);
      return true;
    });
  }

  void add(const Charge& charge) {
    classifier.add(charge, gathering.breakdown_for(charge));
    watch(charge, gathering);
    gathering.through = charge.sequence;
  }

  void watch(const Charge& charge, Batch& batch) {
    const std::int64_t tokens = charge.amount().tokens;
    if (charge.outcome != Outcome::success || tokens <= 0) return;
    if (const OwnerId key = charge.owners.key; key != kNobody) {
      const auto shift = key_trends[fold(key, 0)].add(tokens, charge.admitted);
      if (shift && batch.shifts.size() < kKeyShiftsPerBatchMax) {
        batch.shifts.push_back({{Scope::key, key}, *shift, charge.admitted});
      }
    }
    if (charge.plan.empty()) return;
    Trend& trend = plan_trends[fold(Subject::id_of_plan(charge.plan), 0)];
    if (const auto shift = trend.add(tokens, charge.admitted)) {
      batch.shifts.push_back({{.plan = std::string{charge.plan}}, *shift, charge.admitted});
    }
  }

  void seal() {
    sealed = std::make_shared<const Batch>(std::exchange(gathering, Batch{gathering.through}));
  }

  // False if another node has been storing breakdowns.
  [[nodiscard]] bool agrees_with(const BreakdownProgress& stored) const {
    if (stored.done_through != (sealed ? sealed->after : gathering.after)) return false;
    if (stored.writing_through == stored.done_through) return true;
    return sealed ? stored.writing_through == sealed->through
                  : stored.writing_through > gathering.through;
  }

  Classifier classifier;
  RecentTable<Trend> key_trends{1U << 17U};
  RecentTable<Trend> plan_trends{1U << 12U};
  std::shared_ptr<const Batch> sealed;
  Batch gathering;
  // A batch that was left half stored must be made again from the same entries.
  bool is_redoing = false;
};

Follower::Follower() = default;
Follower::~Follower() = default;

bool Follower::advance(Database& db) {
  const std::scoped_lock lock{mutex_};
  return advance_locked(db);
}

bool Follower::advance_locked(Database& db) {
  const BreakdownProgress stored = BreakdownProgress::read(db);
  if (state_ && state_->sealed && state_->sealed->through == stored.done_through) {
    state_->sealed.reset();
  }
  if (!state_ || !state_->agrees_with(stored)) {
    state_ = std::make_unique<State>(db, stored.done_through);
  }
  State& state = *state_;
  Batch& batch = state.gathering;
  state.is_redoing = !state.sealed && stored.writing_through > stored.done_through;
  if (batch.is_full() && !state.is_redoing) return true;

  const std::int64_t next = first_sequence_after(db, batch.through);
  std::int64_t through = next + kEntriesPerAdvance - 1;
  if (state.is_redoing) through = std::min(through, stored.writing_through);
  for_each_charge(db, batch.through, through, [&](const Charge& charge) {
    state.add(charge);
    return state.is_redoing || !batch.is_full();
  });
  if (state.is_redoing && through == stored.writing_through) {
    batch.through = through;
    state.seal();
    state.is_redoing = false;
    return true;
  }
  return batch.through == through || batch.is_full();
}

Follower::Unstored Follower::advance_for(Database& db, std::int64_t subject, Time from, Time to) {
  const std::scoped_lock lock{mutex_};
  advance_locked(db);
  Unstored unstored{.through = state_->gathering.through};
  for (const Batch* batch : {state_->sealed.get(), &std::as_const(state_->gathering)}) {
    if (batch == nullptr) continue;
    std::map<Time, Breakdown> buckets;
    for (const Batch::Share& share : batch->shares_of(subject, from, to)) {
      buckets[share.bucket] += *share.breakdown;
    }
    for (auto& [bucket, sum] : buckets) {
      unstored.parts.push_back({bucket, batch->through, std::move(sum)});
    }
  }
  return unstored;
}

std::shared_ptr<const Batch> Follower::seal(std::size_t size_max) {
  const std::scoped_lock lock{mutex_};
  if (!state_) return nullptr;
  const Batch& batch = state_->gathering;
  const bool is_due = batch.is_full() || (batch.size() > 0 && batch.size() <= size_max);
  if (is_due && !state_->sealed && !state_->is_redoing) state_->seal();
  return state_->sealed;
}

void Follower::forget() {
  const std::scoped_lock lock{mutex_};
  state_.reset();
}

}  // namespace weir
