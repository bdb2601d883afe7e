#include "diagnosis/diagnosis.h"

#include <fmt/core.h>

#include <cstring>

#include "core/crypto.h"
#include "diagnosis/breakdown_rows.h"
#include "insight/alerts.h"

namespace weir {
namespace {

constexpr Micros kFollowEvery = std::chrono::milliseconds{200};
// A larger batch waits longer, so that many callers' rows are not written over and over.
constexpr std::size_t kBreakdownsStoredPerRound = 128;
constexpr Micros kPauseBetweenCommits = std::chrono::milliseconds{1};
constexpr int kLooksForLeaderMax = 12;

std::uint64_t load_hash_key(Store& store) {
  Database& db = store.startup_database();
  const auto stored = [&] {
    Rows row = db.query("SELECT hash_key FROM breakdown_state");
    row.next();
    return row.integer(0);
  };
  if (stored() == 0) {
    // Nodes that start together cannot write yet, and have this secret in common already.
    if (store.is_shared()) return static_cast<std::uint64_t>(store.membership().database);
    std::int64_t key = 0;
    std::memcpy(&key, random_bytes(sizeof key).data(), sizeof key);
    db.execute("UPDATE breakdown_state SET hash_key = ?", key);
  }
  return static_cast<std::uint64_t>(stored());
}

}  // namespace

Diagnosis::Diagnosis(Store& store, const Accounts& accounts, Alerts& alerts, const Clock& clock)
    : store_{store},
      accounts_{accounts},
      alerts_{alerts},
      clock_{clock},
      hash_key_{load_hash_key(store)} {}

// The store logs a failure, and the next round starts from what is stored.
Task<> Diagnosis::keep_up() {
  std::size_t size_max = 0;
  while (true) {
    std::shared_ptr<const Batch> batch;
    const auto follow = [&](Database& db) -> Result<bool> {
      const bool is_behind = follower_.advance(db);
      if (!is_behind) size_max += kBreakdownsStoredPerRound;
      batch = follower_.seal(is_behind ? 0 : size_max);
      return is_behind;
    };
    Result<bool> is_behind = false;
    if (store_.leads()) {
      is_behind = co_await store_.read(follow);
    } else {
      follower_.forget();
    }
    if (batch) {
      size_max = 0;
      if (const Result<> stored = co_await store_batch(*batch); !stored) is_behind = false;
    }
    if (!is_behind || !*is_behind) co_await sleep_for(kFollowEvery);
  }
}

Task<Result<>> Diagnosis::store_batch(const Batch& batch) {
  std::optional<std::vector<Batch::Share>> shares;
  std::span<const Batch::Share> left;
  std::vector<BreakdownRow> rows;
  const auto merge = [&](Database& db) -> Result<> {
    if (!shares) left = shares.emplace(batch.shares());
    rows = merge_some(db, batch, left);
    return {};
  };
  const auto write = [&](Transaction& transaction) -> Result<> {
    if (!store_rows(transaction.db, batch, rows, left.empty())) {
      return Error{Cause::conflict, "Another node has stored these breakdowns."};
    }
    if (!left.empty()) return {};
    for (const UsageShift& shift : batch.shifts) announce(transaction.db, shift);
    return {};
  };
  while (true) {
    Result<> done = co_await store_.read(merge);
    if (done) done = co_await store_.write(write);
    if (!done || left.empty()) co_return done;
    co_await sleep_for(kPauseBetweenCommits);
  }
}

// At most one an hour for each subject and direction.
void Diagnosis::announce(Database& db, const UsageShift& shift) {
  const auto [before, after] = shift.shift;
  const bool is_plan = !shift.subject.plan.empty();
  const std::string_view scope = is_plan ? "plan" : "key";
  const std::string owner = is_plan ? shift.subject.plan : accounts_.name_of(shift.subject.owner);
  const std::string_view direction = after > before ? "risen" : "fallen";
  const std::string message =
      fmt::format("Tokens a request for the {} {} have {} from about {} to {}.", scope, owner,
                  direction, before, after);
  const auto hour = std::chrono::floor<std::chrono::hours>(shift.time).time_since_epoch().count();
  alerts_.publish(db, fmt::format("usage_shift {} {} {}", shift.subject.id(), direction, hour),
                  {{"type", "usage_shift"},
                   {"scope", scope},
                   {"owner", owner},
                   {"before", before},
                   {"after", after},
                   {"message", message}},
                  clock_.now());
}

Task<Result<Breakdown>> Diagnosis::explain(Question question) {
  const auto read = [&](Database& db) -> Result<Explanation> {
    Follower::Unstored unstored;
    if (store_.leads()) {
      unstored = follower_.advance_for(db, question.subject.id(), question.from, question.to);
    }
    return read_explanation(db, question, unstored);
  };
  std::optional<std::int64_t> awaited;
  for (int look = 1;; ++look) {
    Result<Explanation> found = co_await store_.read(read);
    if (!found) co_return found.error();
    if (!awaited) awaited = found->last_pending;
    if (found->classified_through >= *awaited || look == kLooksForLeaderMax) {
      co_return std::move(found->breakdown);
    }
    if (!store_.leads()) co_await sleep_for(kFollowEvery / 2);
  }
}

}  // namespace weir
