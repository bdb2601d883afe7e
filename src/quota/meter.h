#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <memory>
#include <mutex>
#include <span>

#include "limits/late_use.h"
#include "quota/metered_calls.h"
#include "quota/quota.h"

namespace weir {

// Holds and charges for services that run inference themselves. A call is named by its key and
// request_id, and however its messages are repeated or reordered it is charged at most once.
// Each message may go to any node.
class Meter {
 public:
  enum class Status : std::uint8_t { held, charged, released, refunded };

  struct Receipt {
    Status status = Status::held;
    bool duplicate = false;
    std::optional<RequestId> entry;
    Nanodollars cost = 0;
    std::optional<std::int64_t> cap;  // For a hold: the output not to exceed.
    Time expires_at;
  };

  struct Reservation {
    Parties parties;
    std::string request_id;
    std::string model;
    Demand demand;
    Micros lease{0};
    std::string session;
    std::string customer;
  };

  struct Settlement {
    Parties parties;
    Entry entry;  // With the request_id as provider_id, and no id.
    std::optional<Time> time;
    Result<Receipt> result = Receipt{};  // One that is an error already is skipped.
  };

  Meter(Quota& quota, Store& store, const Clock& clock)
      : quota_{quota}, store_{store}, clock_{clock}, calls_{store} {}

  Refusals& refusals() { return quota_.refusals(); }

  // A repeat renews the lease. `applicant` brings the waits; its demand is the reservation's.
  Task<Result<Receipt>> reserve(Reservation reservation, Applicant& applicant);
  // Fills in each result, in one commit.
  Task<Result<>> settle(std::span<Settlement> settlements);
  Task<Result<Receipt>> release(Parties parties, std::string request_id);

  // The customer that an open reservation named, whom a settle that names none is for.
  std::string reserved_customer(OwnerId key, const std::string& request_id);

  // Gives back the holds that have expired: with the first if the store is not shared, else with
  // the second, which also learns of those that other nodes have ended.
  void expire_holds();
  Task<Result<>> release_ended_holds();
  Task<Result<>> forget_old_calls(Time now);

 private:
  struct Lease {
    std::unique_ptr<Hold> hold;  // Null while it is being admitted.
    Demand demand;
    Reserved reserved;
  };

  // A settle whose job has not ended.
  struct Report {
    std::span<Settlement> settlements;
    std::uint64_t looked_up_in = 0;  // A batch.
  };

  // Empty if the call is new.
  using Recognition = Result<std::optional<Receipt>>;

  Task<Result<Receipt>> admit(const CallName& name, Reservation& reservation, Applicant& applicant);
  Recognition recognise(Database& db, const CallName& name, const Reservation& reservation);
  Receipt keep(Database& db, const CallName& name, const Reservation& reservation,
               std::unique_ptr<Hold> hold);
  void look_ahead(Database& db, Report& report);
  Result<Receipt> settle_one(Transaction& transaction, Settlement& settlement);
  void charge_without_lease(Transaction& transaction, Settlement& settlement,
                            const std::optional<Reserved>& reserved);
  Result<Receipt> release_one(Transaction& transaction, const CallName& name, Parties parties);
  std::optional<Lease> take_lease(const CallName& name);
  static Receipt receipt_of(Database& db, const MeteredCalls::Record& record);

  Quota& quota_;
  Store& store_;
  const Clock& clock_;
  MeteredCalls calls_;
  std::mutex mutex_;
  absl::flat_hash_map<CallName, Lease> leases_;
  bool has_rows_ = false;  // Whether the database may list holds of this node.
  absl::flat_hash_set<Report*> reports_;
};

}  // namespace weir
