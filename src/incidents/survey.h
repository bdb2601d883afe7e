#pragma once

#include <absl/container/node_hash_set.h>

#include <deque>
#include <functional>
#include <span>

#include "incidents/affected.h"
#include "incidents/incident.h"
#include "incidents/receipts.h"
#include "incidents/use_reader.h"
#include "ledger/refusals.h"

namespace weir::incidents {

// Who an incident affected, and the charges that its compensation may give back. It is read from a
// snapshot and then follows the ledger, so the writer has little left to read.
class Survey {
 public:
  // Hears of each call and each count of refusals once, with the owners that it affected.
  using Listener = std::function<void(Time time, const std::string* plan, const Harm& harm,
                                      std::span<Affected* const> owners)>;

  Survey(Incident incident, Directory& directory, Time now, Listener listener = nullptr);

  void read(Database& db, ReadProgress& progress);
  // Adds the entries written since. Owners that only those show are left for another survey.
  void catch_up(Database& db);
  // Passes over entries that it need not hear of.
  void skip_to(std::int64_t sequence) { through_ = sequence; }

  [[nodiscard]] const Incident& incident() const { return incident_; }
  [[nodiscard]] std::int64_t through() const { return through_; }
  [[nodiscard]] const std::vector<Affected*>& owners() const { return listed_; }  // By id.

 private:
  using Victims = absl::InlinedVector<Affected*, 4>;

  const std::string* named(std::string_view name);
  Affected* account(OwnerId id);
  Victims victims_among(const Owners& owners, std::string_view plan);
  void note_harm(const Victims& victims, Time time, std::string_view model, std::string_view plan,
                 const Harm& harm);
  void add_entry(const Entry& entry);
  void add_refusals(const RefusalCount& refusals);
  void add_use(const UseRow& row);
  Piece& piece_of(Affected& owner, std::string_view model, Time first, Time last);
  const Periods& periods_for(const Terms& terms);
  void want_periods(const Affected& owner);

  const Incident incident_;
  const Compensation compensation_;
  const bool refunds_;
  Directory& directory_;
  const Time now_;
  const Listener listener_;

  std::int64_t through_ = 0;
  absl::node_hash_set<std::string> names_;
  std::deque<Affected> accounts_;  // All that were seen. Those with periods are listed.
  absl::flat_hash_map<OwnerId, Affected*> by_id_;
  absl::flat_hash_map<OwnerId, Affected*> by_grant_;
  std::vector<Affected*> listed_;
  bool is_read_ = false;
  absl::flat_hash_map<std::size_t, std::unique_ptr<Periods>> periods_;  // By a hash of the terms.
  CoversByOwner covers_;
  WantedUse wanted_;
};

}  // namespace weir::incidents
