#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>

#include "incidents/strategies.h"
#include "incidents/survey.h"

namespace weir::incidents {

// What an incident did, and what its compensation would give. All on one snapshot.
class Impact {
 public:
  Impact(Database& db, const Incident& incident, Directory& directory, Time now,
         ReadProgress& progress);

  // Everything but the owners.
  [[nodiscard]] json::object overview() const;
  [[nodiscard]] json::array by_plan() const;
  [[nodiscard]] json::array by_hour() const;

  // By tokens charged, the most first.
  [[nodiscard]] std::vector<const Affected*> owners(bool only_given_nothing) const;
  void for_each_row(std::span<const Affected* const> owners,
                    absl::FunctionRef<void(json::object)> take) const;

 private:
  struct Group {
    Harm harm;
    absl::flat_hash_set<OwnerId> owners;
  };

  [[nodiscard]] Receipt prospect_of(const Affected& owner) const;
  void add_up_awards();

  Database& db_;
  const Directory& directory_;
  Time now_;
  ReadProgress& progress_;
  Harm total_;
  std::map<std::string_view, Group> plans_;
  std::map<std::pair<Time, std::string_view>, Group> hours_;
  Survey survey_;
  std::optional<Assessor> assessor_;  // Empty with no compensation.
  Amounts gives_;
  absl::flat_hash_set<OwnerId> given_nothing_;
};

}  // namespace weir::incidents
