#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <vector>

#include "core/units.h"
#include "storage/store.h"

namespace weir {

using CallName = std::pair<OwnerId, std::string>;  // The key and the request_id.

// What a reservation was for, as any node can know it.
struct Reserved {
  std::string model;
  std::string session;
  std::string customer;
  OwnerId customer_id = kNobody;
  std::optional<std::int64_t> input;
  std::optional<std::int64_t> cap;
  std::optional<std::int64_t> granted_cap;
  Time admitted_at;
  Time expires_at;
};

// The tables behind the metering API, for jobs on the writer's thread.
class MeteredCalls final : private BatchObserver {
 public:
  struct Record {
    std::int64_t sequence = 0;  // Of its charge; 0 if it was released first.
    bool released = false;
  };

  explicit MeteredCalls(Store& store);

  static std::optional<Record> find(Database& db, const CallName& name);
  // False, with nothing changed, if the call has a record already.
  bool note(Database& db, const CallName& name, Record record, Time now);
  static void note_refund(Database& db, const CallName& name, Time now);
  // For any thread.
  Task<Result<>> forget_before(Time cutoff);

  // The rest is for a shared store only.

  // Looks calls up in one statement, so that settling them in this batch takes no round trip.
  void look_ahead(Database& db, std::span<const CallName> names);
  [[nodiscard]] std::uint64_t batch() const { return batch_; }

  void reserve(Database& db, const CallName& name, const Reserved& reserved);
  // One whose hold is with another node that is alive.
  std::optional<Reserved> reserved_elsewhere(Database& db, const CallName& name, Time now) const;
  static void renew(Database& db, const CallName& name, Time expires_at);
  // Gives the reservation, whoever has its hold, and tells that node to give it back.
  std::optional<Reserved> end_reservation(Database& db, const CallName& name, Time now);
  // Those of this node that have ended or expired.
  std::vector<CallName> take_ended(Database& db, Time now) const;

 private:
  void after_begin(Database& db, const Head& head) override;
  bool before_commit(Transaction& /*transaction*/) override { return false; }
  void recover(Database& /*db*/) override {}

  struct Unrecorded {
    std::optional<Reserved> reserved;
    bool is_noted = false;  // Since it was looked up.
  };

  Store& store_;
  std::int64_t node_;
  std::uint64_t batch_ = 1;
  absl::flat_hash_map<CallName, Unrecorded> unrecorded_;  // As look_ahead found in this batch.
};

}  // namespace weir
