#pragma once

#include <memory>
#include <vector>

#include "ledger/entry.h"
#include "ledger/takings.h"
#include "ledger/totals.h"
#include "storage/store.h"

namespace weir {

class RollupBuffer;

// The entries, and their sums by owner. Sums gather in memory and are written in the background,
// so a start replays a bounded tail of entries and never the whole table.
class Ledger final : private BatchObserver {
 public:
  // Reads the tail. Throws StorageError.
  explicit Ledger(Store& store);
  ~Ledger() override;

  // An owner's use in the buckets that start in [from, to), up to the latest charge. A bucket and
  // model may come more than once, and the order is not defined.
  Task<Result<std::vector<Rollup>>> usage(OwnerId owner, Time from, Time to);

  // Starts writing the sums gathered so far, however few. Closing the store waits for the rest.
  Task<Result<>> roll_up();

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
  struct Watermark {
    std::int64_t done_through = 0;
    std::int64_t writing_through = 0;
    OwnerId next_owner = kGateway;

    static Watermark read(Database& db);
    [[nodiscard]] std::int64_t stored_through(OwnerId owner) const {
      return owner < next_owner ? writing_through : done_through;
    }
  };

  bool before_commit(Transaction& transaction) override;
  void recover(Database& db) override;
  void collect_unstored(OwnerId owner, Time from, Time to, std::vector<Rollup>& out) const;

  Store& store_;
  Till till_{store_};
  Watermark watermark_;
  std::int64_t last_sequence_ = 0;
  std::unique_ptr<RollupBuffer> writing_;    // Entries up to watermark_.writing_through.
  std::unique_ptr<RollupBuffer> gathering_;  // Later ones.
  std::size_t gathered_before_batch_ = 0;
  bool roll_up_wanted_ = false;
};

}  // namespace weir
