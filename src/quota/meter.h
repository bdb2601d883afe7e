#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <mutex>
#include <span>

#include "limits/late_use.h"
#include "quota/quota.h"

namespace weir {

// Holds and charges for services that run inference themselves. A call is named by its key and
// request_id, and however its messages are repeated or reordered it is charged at most once.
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
      : quota_{quota}, store_{store}, clock_{clock} {}

  // A repeat renews the lease. `applicant` brings the waits; its demand is the reservation's.
  Task<Result<Receipt>> reserve(Reservation reservation, Applicant& applicant);
  // Fills in each result, in one commit.
  Task<Result<>> settle(std::span<Settlement> settlements);
  Task<Result<Receipt>> release(Parties parties, std::string request_id);

  // The customer that an open reservation named, whom a settle that names none is for.
  std::string reserved_customer(OwnerId key, const std::string& request_id);

  void expire_holds();
  Task<Result<>> forget_old_calls();

 private:
  using CallName = std::pair<OwnerId, std::string>;

  struct Lease {
    std::unique_ptr<Hold> hold;  // Null while it is being admitted.
    Demand demand;
    Time expires_at;
    std::string customer;
  };

  struct Record {
    std::int64_t sequence = 0;  // Of its charge; 0 if it was released first.
    bool released = false;
  };

  Task<Result<Receipt>> admit(const CallName& name, Reservation& reservation, Applicant& applicant);
  Result<Receipt> settle_one(Transaction& transaction, Settlement& settlement);
  Result<Receipt> release_one(Transaction& transaction, const CallName& name, Parties parties);
  std::optional<Lease> take_lease(const CallName& name);
  static std::optional<Record> find_record(Database& db, const CallName& name);
  static Receipt receipt_of(Database& db, const Record& record);

  Quota& quota_;
  Store& store_;
  const Clock& clock_;
  std::mutex mutex_;
  absl::flat_hash_map<CallName, Lease> leases_;
};

}  // namespace weir
