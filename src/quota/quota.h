#pragma once

#include <absl/container/flat_hash_set.h>

#include <mutex>

#include "ledger/refusals.h"
#include "quota/arrears.h"
#include "quota/bookkeeper.h"
#include "quota/demand.h"
#include "quota/recent_outputs.h"

namespace weir {

class Spool;
struct SpoolOptions;

// The call that asks to be admitted.
class Applicant {
 public:
  virtual ~Applicant() = default;

  // Sets demand.input, and may tighten what follows from it.
  virtual Task<> count_input() = 0;
  [[nodiscard]] virtual bool has_left() const = 0;

  Demand demand;
  Micros hold_wait{0};
  Micros pacing_wait{0};
  Wakeup wakeup;  // Wake it when the caller leaves.
};

// The one door to counters and ledger, for the proxy and the metering API alike.
class Quota {
 public:
  // Throws StorageError.
  Quota(Ledger& ledger, Counters& counters, const Accounts& accounts, const Clock& clock,
        QuotaObserver& observer);
  ~Quota();

  // Has calls go on while PostgreSQL is away. Before the store's first job. Throws StorageError.
  void open_spool(SpoolOptions options);
  // Whether a call's charge could be recorded just now.
  [[nodiscard]] bool admits_calls() const;

  // Holds what the call may use on every limit, or on none. It may first wait in line.
  Task<Result<>> admit(Hold& hold, Applicant& applicant);
  // Waits for the admitted call's turn in its leaky buckets.
  Task<> pace(const Hold& hold, Applicant& applicant);

  // Ends the hold and resumes once the entry is durable, and with it whatever `also` writes. An
  // entry that may be spooled can be durable without that.
  Task<Result<>> settle(Hold& hold, Entry& entry, const Demand& demand,
                        absl::AnyInvocable<void(Transaction&)> also = nullptr,
                        bool may_spool = true);

  // For a call that could not be settled. No other is admitted before its entry is stored.
  void owe(Entry entry) { arrears_.add(std::move(entry)); }

  // Gives a hold that was never admitted the readings of the limits on its model, or on any.
  Task<Result<>> read(Hold& hold, bool all_models);
  // Learns from a call about to be charged how much to hold for its key's next ones.
  void note_output(const Hold& hold, const Entry& entry, const Demand& demand);

  Bookkeeper& bookkeeper() { return bookkeeper_; }
  Counters& counters() { return counters_; }
  Refusals& refusals() { return refusals_; }
  Store& store() { return store_; }
  // Null on SQLite.
  [[nodiscard]] Spool* spool() const { return spool_.get(); }

 private:
  Task<Result<>> learn_levels(Claims& claims, const Parties& parties);
  Task<> follow_ledger();
  Task<bool> try_hold(Hold& hold, const Applicant& applicant, Time now);
  void note_admission(Hold& hold, const Demand& demand, Time now);
  Task<> report_exhausted(const Hold& hold, const Claim& claim, Time now);

  Ledger& ledger_;
  Store& store_;
  Counters& counters_;
  const Accounts& accounts_;
  const Clock& clock_;
  Bookkeeper bookkeeper_;
  std::unique_ptr<Spool> spool_;
  Refusals refusals_;
  RecentOutputs recent_outputs_;
  Arrears arrears_{store_, bookkeeper_};
  std::atomic<bool> is_following_ = false;

  std::mutex reported_mutex_;
  absl::flat_hash_set<std::pair<CellId, std::uint64_t>> reported_;  // With their editions.
  Time reported_minute_;
};

// The retryable refusal, while Redis is away, of these `calls`.
Error cannot_count(std::string_view calls);

// The cause under which a shadow limit's would-be refusals are counted.
std::string shadow_cause(Scope scope, const Limit& limit);

// Whether a limit in dollars applies, so that a call with no known price would be free.
bool needs_price(const Parties& parties, std::string_view model);

}  // namespace weir
