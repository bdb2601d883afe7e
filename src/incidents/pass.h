#pragma once

#include <deque>

#include "incidents/job.h"
#include "incidents/payout.h"
#include "incidents/strategies.h"
#include "incidents/survey.h"
#include "quota/bookkeeper.h"

namespace weir::incidents {

// One walk over an incident's owners: a long read, then many short writes, each prepared
// beforehand.
class Pass {
 public:
  Pass(const Incident& incident, const Actor& actor, Directory& directory, Bookkeeper& bookkeeper,
       const Clock& clock);

  // On a snapshot. Fails if the whole would be above the ceiling, so that nobody is favoured.
  Result<> read(Database& db, ReadProgress& progress);
  // On a later one, before each step: does what it can of the step's reading and arithmetic.
  void prepare(Database& db);
  // On the writer's thread, in a job that is never undone. What it wrote before an error stands.
  Result<> step(Transaction& transaction);

  [[nodiscard]] bool has_more() const { return next_ < owed_.size(); }
  // Whether it passed over owners whose terms or charges changed after they were read.
  [[nodiscard]] bool left_some() const { return left_ > 0; }

 private:
  // A payout, and what it was worked out from.
  struct Prepared {
    Time time;
    std::int64_t changes;
    Payout payout;
  };

  enum class Refreshed : std::uint8_t { same, changed, unfit };

  [[nodiscard]] Assessor assessor_at(Time now) const;
  [[nodiscard]] Payout payout_for(const Affected& owner, const Assessor& assessor, Time now) const;
  Result<> follow_incident(Database& db);
  Refreshed refresh(Affected& owner, Time now) const;
  Result<> reach(Affected& owner, Prepared& prepared, Editor& editor, IncidentJob& job);

  const Actor& actor_;
  Directory& directory_;
  Bookkeeper& bookkeeper_;
  const Clock& clock_;
  Survey survey_;
  std::vector<Affected*> owed_;
  std::size_t next_ = 0;
  std::deque<Prepared> prepared_;  // For the owners from next_ on.
  std::string stored_incident_;    // As last seen.
  Compensation terms_;             // From that. Its ceiling may change during the walk.
  std::int64_t left_ = 0;
};

}  // namespace weir::incidents
