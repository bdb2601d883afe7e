#include "incidents/pass.h"

#include <algorithm>

#include "incidents/payout.h"

namespace weir::incidents {
namespace {

// Charges wait for a step. On a busy machine the clock alone would leave it a single owner.
constexpr auto kStepLength = std::chrono::microseconds{1500};
constexpr std::size_t kOwnersPerStepMin = 16;
constexpr std::size_t kOwnersPerStepMax = 128;

}  // namespace

Pass::Pass(const Incident& incident, const Actor& actor, Directory& directory,
           Bookkeeper& bookkeeper, const Clock& clock)
    : actor_{actor},
      directory_{directory},
      bookkeeper_{bookkeeper},
      clock_{clock},
      survey_{incident, directory, clock.now()} {}

Result<> Pass::read(Database& db) {
  survey_.read(db);
  for (Affected* owner : survey_.owners()) {
    if (!owner->has_receipt) owed_.push_back(owner);
  }
  const Incident& incident = survey_.incident();
  const Compensation terms = incident.compensation.value_or(Compensation{});
  if (owed_.empty() || terms.ceiling.as_json().empty()) return {};
  Amounts total = find_job(db, incident.number).value_or(IncidentJob{}).given;
  const Assessor assessor{incident, directory_, survey_.through(), clock_.now()};
  for (const Affected* owner : owed_) total += assessor.award_for(*owner).worth();
  return terms.check_ceiling(total);
}

Result<> Pass::catch_up(Database& db) {
  survey_.catch_up(db);
  return {};
}

Result<> Pass::step(Transaction& transaction) {
  Database& db = transaction.db;
  const Result<Incident> incident = find_incident(db, survey_.incident().id);
  if (!incident || !incident->compensates_as(survey_.incident())) {
    return Error{Cause::conflict, "The incident was changed meanwhile; apply it again"};
  }
  const Compensation terms = incident->compensation.value_or(Compensation{});
  survey_.catch_up(db);
  Editor editor{transaction, directory_, actor_, clock_.now()};
  const Assessor assessor{*incident, directory_, survey_.through(), editor.now};
  IncidentJob job = find_job(db, incident->number).value_or(IncidentJob{});
  const std::int64_t done_before = job.done;

  const std::size_t end = std::min(owed_.size(), next_ + kOwnersPerStepMax);
  const auto reached = receipt_holders(db, incident->number, owed_[next_]->id, owed_[end - 1]->id);
  const auto has_time = [least = next_ + kOwnersPerStepMin, this,
                         deadline = std::chrono::steady_clock::now() + kStepLength] {
    return next_ < least || std::chrono::steady_clock::now() < deadline;
  };
  Result<> result;
  do {
    Affected& owner = *owed_[next_++];
    if (!reached.contains(owner.id)) result = reach(owner, editor, assessor, terms, job);
  } while (result && next_ < end && has_time());
  survey_.skip_to(bookkeeper_.next_sequence() - 1);

  if (job.done > done_before) {
    job.state = IncidentJob::State::running;
    job.total = job.done + left_ + static_cast<std::int64_t>(owed_.size() - next_);
    job.updated_at = editor.now;
    save_job(db, job);
  }
  return result;
}

// False if its charges have to be read again.
bool Pass::refresh(Affected& owner, Editor& editor) const {
  std::optional<OwnerFacts> facts = directory_.facts_of(owner.id, editor.now);
  if (owner.is_outdated || !facts || !owner.periods->fits(*facts->terms)) return false;
  owner.facts = std::move(*facts);
  if (survey_.incident().compensation.value_or(Compensation{}).strategy == Strategy::extension) {
    // The directory hears of an edit in this batch only after the commit.
    owner.facts.subscription = json_text(record_by_id(editor.db, owner.id).fields);
  }
  return true;
}

Result<> Pass::reach(Affected& owner, Editor& editor, const Assessor& assessor,
                     const Compensation& terms, IncidentJob& job) {
  if (!refresh(owner, editor)) {
    ++left_;
    return {};
  }
  const Award award = assessor.award_for(owner);
  Amounts given = job.given;
  given += award.worth();
  if (Result<> within = terms.check_ceiling(given); !within) return within;
  pay(editor, bookkeeper_, survey_.incident(), owner, award);
  job.given = given;
  ++job.done;
  if (award.nothing == Nothing::something) ++job.compensated;
  return {};
}

}  // namespace weir::incidents
