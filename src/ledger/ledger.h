#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "ledger/entry.h"
#include "ledger/takings.h"
#include "ledger/totals.h"
#include "storage/store.h"

namespace weir {

// The entries, and their sums by owner. Sums gather in memory and are written in the background,
// so a start replays a bounded tail of entries and never the whole table. Of nodes that
// share a database, the leader writes the sums; the others read the tail only when they need it.
class Ledger final : private BatchObserver {
 public:
  // Reads the tail. Throws StorageError.
  explicit Ledger(Store& store);
  ~Ledger() override;

  // An owner's use in the buckets that start in [from, to), up to the latest charge. A bucket and
  // model may come more than once, and the order is not defined.
  Task<Result<std::vector<Rollup>>> usage(OwnerId owner, Time from, Time to);
  // The same for each of several, for one wait.
  struct Question {
    OwnerId owner;
    Time from;
    Time to;
  };
  Task<Result<std::vector<std::vector<Rollup>>>> usages(std::span<const Question> questions);

  // Starts writing the sums gathered so far, however few. Closing the store waits for the rest.
  Task<Result<>> roll_up();

  // Reads what other nodes have added, without the write lock, so that no job has to.
  Task<Result<>> follow();

  // Deletes the oldest entries, those admitted before `time`. Sums, and so balances, stay.
  Task<Result<>> delete_entries_before(Time time);

  Store& store() { return store_; }
  [[nodiscard]] Takings takings() const { return till_.read(); }

  // The rest is for jobs on the store's writer thread that are never undone.
  void append(Transaction& transaction, Entry& entry);
  std::vector<Rollup> usage(Database& db, OwnerId owner, Time from, Time to) const;
  [[nodiscard]] std::int64_t last_sequence() const { return last_sequence_; }
  // The last entry whose sums are written, or being written.
  [[nodiscard]] std::int64_t rolled_up_through() const { return watermark_.writing_through; }

 private:
  struct Tail;

  void after_begin(Database& db, const Head& head) override;
  bool before_commit(Transaction& transaction) override;
  void recover(Database& db) override;
  void catch_up(Database& db) const;
  Task<Result<>> follow_some();
  bool write_rollups(Database& db);

  Store& store_;
  Till till_{store_};
  std::int64_t last_sequence_ = 0;
  Watermark watermark_;
  std::unique_ptr<Tail> tail_;
  std::atomic<std::int64_t> followed_through_ = 0;  // The tail's end, as of the last batch.
  std::atomic<std::int64_t> unfollowed_ = 0;
  std::size_t gathered_before_batch_ = 0;
  bool roll_up_wanted_ = false;
};

}  // namespace weir
