#pragma once

#include "incidents/affected.h"
#include "incidents/award.h"
#include "incidents/incident.h"

namespace weir::incidents {

// Works out what an incident's compensation gives each owner at one moment. It changes nothing.
class Assessor {
 public:
  // The incident must have a compensation. `through` is the last entry that pieces hold.
  Assessor(const Incident& incident, const Directory& directory, std::int64_t through, Time now);

  [[nodiscard]] Award award_for(const Affected& owner) const;

 private:
  using Quotas = std::vector<const Periods::Quota*>;

  [[nodiscard]] Award reverse(const Affected& owner, const Quotas& quotas, Strategy strategy) const;
  [[nodiscard]] Award grant_share(const Quotas& quotas) const;
  [[nodiscard]] Award extend(const Affected& owner) const;
  [[nodiscard]] bool used_more_than_share(const Affected& owner, const Quotas& quotas) const;
  [[nodiscard]] std::vector<Cover> covers_of(const Affected& owner, const Quotas& quotas,
                                             Strategy strategy) const;

  const Incident& incident_;
  const Compensation compensation_;
  const Directory& directory_;
  std::int64_t through_;
  Time now_;
  Time grant_expiry_;
};

}  // namespace weir::incidents
