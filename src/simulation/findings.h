#pragma once

#include <map>

#include "core/json.h"
#include "simulation/replay.h"

namespace weir::simulation {

// Sums the fates of a workload's calls by owner, by limit and by time.
class Findings {
 public:
  explicit Findings(const Workload& workload);

  void note(const Subject& subject, const PastCall& call, const Fate& fate);
  // Lists the `top` owners that fare worst.
  [[nodiscard]] json::object report(std::int64_t top) const;

 private:
  struct Counts {
    std::int64_t calls = 0;
    std::int64_t refused = 0;
    std::int64_t shortened = 0;
    std::int64_t delayed = 0;

    void add(const Fate& fate);
    [[nodiscard]] json::object json() const;
  };

  // The calls that one limit stood in the way of, for one cause.
  struct Hits {
    std::int64_t calls = 0;
    std::int64_t owners = 0;
    Time first = kNever;
    Time last = kEpoch;
  };
  using HitsByObstacle = std::map<std::pair<const Limit*, Cause>, Hits>;

  struct Owner {
    Counts counts;
    HitsByObstacle hits;
  };

  const Limit* first_equal(const Limit* limit);
  static json::array hits_json(const HitsByObstacle& hits);
  [[nodiscard]] json::array owners_json(std::int64_t top) const;

  Time first_ = kNever;
  Time last_ = kEpoch;
  Micros step_;
  Counts counts_;
  Totals offered_;
  Totals served_;
  HitsByObstacle hits_;
  std::map<const Subject*, Owner> owners_;
  std::map<Time, Counts> timeline_;
  std::map<const Limit*, std::int64_t> debts_;
  std::map<const Limit*, const Limit*> equals_;
  std::map<std::string, const Limit*> limits_;  // By their JSON.
};

}  // namespace weir::simulation
