#pragma once

#include <vector>

#include "accounts/caller.h"
#include "incidents/charges.h"

namespace weir::incidents {

// Whether compensation can go to this limit.
bool is_compensable(const Limit& limit);

// How an owner's quotas lie around an incident. Owners with equal terms share one.
class Periods {
 public:
  struct Quota {
    Limit limit;
    Window affected;  // The periods that the incident touched, in whole buckets.
  };

  Periods(const Terms& terms, Window incident, Time now);

  [[nodiscard]] bool fits(const Terms& terms) const;
  // Charges with the same answer count in the same windows, so one entry can reverse them all.
  [[nodiscard]] Time stretch_of(Time time) const;
  // Whether the piece still counts against the quota. If not, its period has rolled over.
  [[nodiscard]] bool still_counts(const Piece& piece, const Limit& limit, Time now) const;

  std::vector<Quota> quotas;
  std::vector<Window> months;  // Those that the incident touched.
  Window span;                 // Holds the months and every affected period.

 private:
  std::vector<Window> cut_windows(Period period, Window incident, Time now);
  Window cut_buckets(const Limit& limit, Window incident, Time now);

  std::vector<Limit> limits_;
  Calendar calendar_;
  std::vector<Time> cuts_{kEpoch};
  Window by_bucket_{kNever, kNever};  // Where every bucket is a stretch of its own.
};

}  // namespace weir::incidents
