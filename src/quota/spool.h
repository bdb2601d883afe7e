#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "ledger/spool_file.h"
#include "quota/bookkeeper.h"

namespace weir {

struct SpoolOptions {
  std::filesystem::path file;
  std::int64_t capacity = 0;  // Calls in flight when it fills are still taken.
  // Writes what goes with an entry, in the transaction that delivers it.
  std::function<void(Database&, const Entry&)> on_delivery;
};

// Keeps charges on the node's disk while PostgreSQL is away, and then adds each to the ledger once.
class Spool final : private BatchObserver {
 public:
  // Throws StorageError.
  Spool(SpoolOptions options, Store& store, Bookkeeper& bookkeeper, Counters& counters);

  // The fallback of a job that charges. By the time that its owner resumes, `is_kept` says whether
  // the entry is on disk and the hold has ended.
  void offer(Hold& hold, const Entry& entry, bool& is_kept);

  Task<> keep_delivering();

  [[nodiscard]] std::int64_t backlog() const { return backlog_; }
  [[nodiscard]] bool has_room() const { return !is_failing_ && backlog_ < options_.capacity; }
  // Whether quotas' levels may come from a ledger that still lacks some of its entries.
  [[nodiscard]] bool hides_use() const { return hides_use_; }

 private:
  struct Offer {
    Hold* hold;
    const Entry* entry;
    bool* is_kept;
  };

  bool before_commit(Transaction& /*transaction*/) override { return false; }
  void after_failure() override;
  void recover(Database& db) override;
  bool write_down(std::span<const Offer> offers);
  bool deliver_some(Transaction& transaction);
  void note_delivery(std::int64_t position);

  SpoolOptions options_;
  Store& store_;
  Bookkeeper& bookkeeper_;
  Counters& counters_;
  SpoolFile file_;  // This and the offers are for the writer's thread.
  std::vector<Offer> offers_;
  std::atomic<std::int64_t> backlog_;
  std::atomic<bool> hides_use_;
  std::atomic<bool> is_failing_ = false;
};

}  // namespace weir
