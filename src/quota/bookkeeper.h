#pragma once

#include <absl/functional/function_ref.h>

#include <functional>

#include "accounts/accounts.h"
#include "counters/counters.h"
#include "ledger/ledger.h"
#include "quota/hold.h"
#include "quota/observer.h"
#include "quota/wait_lines.h"

namespace weir {

class SharedBooks;

// Keeps the counters equal to the ledger. Charging both and rebuilding a counter from the ledger
// all happen on the store's writer thread, so no charge is missed or counted twice.
class Bookkeeper final : private BatchObserver {
 public:
  // Restores the rates' levels. Throws StorageError.
  Bookkeeper(Ledger& ledger, Counters& counters, const Accounts& accounts, const Clock& clock,
             QuotaObserver& observer);
  ~Bookkeeper() override;

  enum class Manner : std::uint8_t {
    plain,
    awaited,   // The hold outlasts the batch, and has its readings by the commit.
    deferred,  // After defer(), so rates have heard of it.
  };

  // These are for jobs on the writer's thread that are never undone.

  // Ends the hold and records the entry, in the windows of entry.id.time. The hold need not have
  // been admitted.
  void charge(Transaction& transaction, Hold& hold, Entry& entry, Manner manner = Manner::plain);
  // Gives the claims readings that count every entry so far.
  void read_levels(Transaction& transaction, std::span<Claim> claims);
  // Reads every unknown level of an open window from the ledger.
  void learn_levels(Transaction& transaction, std::span<Claim> claims, const Parties& parties);
  void report_exhausted(Transaction& transaction, const Hold& hold, const Claim& claim);
  [[nodiscard]] std::int64_t next_sequence() const { return ledger_.last_sequence() + 1; }

  // These are for the writer's thread too, when the database is away.

  // Ends the hold of an entry that has to wait, and charges its rates. In Redis, what it owes to
  // quotas is held meanwhile.
  void defer(Hold& hold, const Entry& entry);
  void charge_deferred(Transaction& transaction, Entry& entry);
  // Once every deferred entry has been committed.
  void release_deferred();

  // From any thread.
  void release(std::span<Claim> claims);
  // Undoes an admission, the request that it spent included.
  void withdraw(Hold& hold);
  // Brings the hold's parties up to date. True if they changed, which outdates its claims.
  bool renew_parties(Hold& hold, Time now) const;
  WaitLines& lines() { return lines_; }

  // Is given each refund and correction with the function that charges it, and may charge entries
  // of its own before and after.
  std::function<void(Transaction&, const Entry&, absl::FunctionRef<void()>)> around_amendment;

 private:
  bool before_commit(Transaction& transaction) override;
  void after_failure() override;
  void after_batch() override;
  void recover(Database& db) override;
  void restore_rates(Database& db);
  void queue(Transaction& transaction, Hold& hold, Claims outdated, const Entry& entry, Time ended,
             Manner manner);
  void flush(Transaction& transaction);
  void settle_unseen(std::span<Claim> claims, Time now);
  void book(Transaction& transaction, Hold& hold, Entry& entry, Manner manner);
  void split_charge(Transaction& transaction, Hold& hold, Entry& entry, Time now);
  void report_progress(Transaction& transaction, const Hold& hold, Time now);

  Ledger& ledger_;
  Counters& counters_;
  const Accounts& accounts_;
  const Clock& clock_;
  QuotaObserver& observer_;
  WaitLines lines_;
  std::unique_ptr<SharedBooks> shared_;  // Null on a single node.
  std::int64_t checkpoint_sequence_ = 0;
};

}  // namespace weir
