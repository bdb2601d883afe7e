#pragma once

#include "incidents/job.h"
#include "incidents/strategies.h"
#include "incidents/survey.h"
#include "quota/bookkeeper.h"

namespace weir::incidents {

// One walk over an incident's owners: a long read, then many short writes.
class Pass {
 public:
  Pass(const Incident& incident, const Actor& actor, Directory& directory, Bookkeeper& bookkeeper,
       const Clock& clock);

  // On a snapshot. Fails if the whole would be above the ceiling, so that nobody is favoured.
  Result<> read(Database& db);
  // On a later one, so that the first step has little to read.
  Result<> catch_up(Database& db);
  // On the writer's thread, in a job that is never undone. What it wrote before an error stands.
  Result<> step(Transaction& transaction);

  [[nodiscard]] bool has_more() const { return next_ < owed_.size(); }
  // Whether it passed over owners whose terms or charges changed after they were read.
  [[nodiscard]] bool left_some() const { return left_ > 0; }

 private:
  bool refresh(Affected& owner, Editor& editor) const;
  Result<> reach(Affected& owner, Editor& editor, const Assessor& assessor,
                 const Compensation& terms, IncidentJob& job);

  const Actor& actor_;
  Directory& directory_;
  Bookkeeper& bookkeeper_;
  const Clock& clock_;
  Survey survey_;
  std::vector<Affected*> owed_;
  std::size_t next_ = 0;
  std::int64_t left_ = 0;
};

}  // namespace weir::incidents
