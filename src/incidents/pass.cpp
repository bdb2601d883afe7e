#include "incidents/pass.h"

#include <algorithm>

namespace weir::incidents {
namespace {

// Charges wait for a step. On a busy machine the clock alone would leave it a single owner.
constexpr auto kStepLength = std::chrono::microseconds{800};
constexpr std::size_t kOwnersPerStepMin = 16;
constexpr std::size_t kOwnersPerStepMax = 64;
// An award depends on the time, since periods roll over and grants expire.
constexpr Micros kPreparedLasts = std::chrono::seconds{1};

}  // namespace

Pass::Pass(const Incident& incident, const Actor& actor, Directory& directory,
           Bookkeeper& bookkeeper, const Clock& clock)
    : actor_{actor},
      directory_{directory},
      bookkeeper_{bookkeeper},
      clock_{clock},
      survey_{incident, directory, clock.now()} {}

Result<> Pass::read(Database& db, ReadProgress& progress) {
  survey_.read(db, progress);
  for (Affected* owner : survey_.owners()) {
    if (!owner->has_receipt) owed_.push_back(owner);
  }
  const Incident& incident = survey_.incident();
  const Compensation terms = incident.compensation.value_or(Compensation{});
  if (owed_.empty() || terms.ceiling.as_json().empty()) return {};
  Amounts total = find_job(db, incident.number).value_or(IncidentJob{}).given;
  const Assessor assessor = assessor_at(clock_.now());
  for (const Affected* owner : owed_) total += assessor.award_for(*owner).worth();
  return terms.check_ceiling(total);
}

Assessor Pass::assessor_at(Time now) const {
  return {survey_.incident(), directory_, survey_.through(), now};
}

Payout Pass::payout_for(const Affected& owner, const Assessor& assessor, Time now) const {
  return {survey_.incident(), directory_, owner, assessor.award_for(owner), now};
}

void Pass::prepare(Database& db) {
  survey_.catch_up(db);
  const Time now = clock_.now();
  const Assessor assessor = assessor_at(now);
  while (prepared_.size() < std::min(kOwnersPerStepMax, owed_.size() - next_)) {
    Affected& owner = *owed_[next_ + prepared_.size()];
    refresh(owner, now);
    prepared_.push_back({now, owner.changes, payout_for(owner, assessor, now)});
  }
}

Result<> Pass::follow_incident(Database& db) {
  Rows row = db.query("SELECT fields FROM incidents WHERE number = ?", survey_.incident().number);
  std::string stored{row.next() ? row.text(0) : ""};
  if (!stored.empty() && stored == stored_incident_) return {};
  const Result<Incident> incident = find_incident(db, survey_.incident().id);
  if (!incident || !incident->compensates_as(survey_.incident())) {
    return Error{Cause::conflict, "The incident was changed meanwhile; apply it again"};
  }
  stored_incident_ = std::move(stored);
  terms_ = incident->compensation.value_or(Compensation{});
  return {};
}

Result<> Pass::step(Transaction& transaction) {
  const auto deadline = std::chrono::steady_clock::now() + kStepLength;
  Database& db = transaction.db;
  Result<> result = follow_incident(db);
  if (!result) return result;
  survey_.catch_up(db);
  Editor editor{transaction, directory_, actor_, clock_.now()};
  const std::int64_t incident = survey_.incident().number;
  IncidentJob job = find_job(db, incident).value_or(IncidentJob{});
  const std::int64_t done_before = job.done;

  const std::size_t end = next_ + prepared_.size();
  const auto reached = receipt_holders(db, incident, owed_[next_]->id, owed_[end - 1]->id);
  const auto has_time = [&, least = next_ + kOwnersPerStepMin] {
    return next_ < least || std::chrono::steady_clock::now() < deadline;
  };
  do {
    Affected& owner = *owed_[next_++];
    if (!reached.contains(owner.id)) result = reach(owner, prepared_.front(), editor, job);
    prepared_.pop_front();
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

// Brings the owner's facts up to date, unless its charges have to be read again.
Pass::Refreshed Pass::refresh(Affected& owner, Time now) const {
  std::optional<OwnerFacts> facts = directory_.facts_of(owner.id, now);
  if (owner.is_outdated || !facts) return Refreshed::unfit;
  if (facts->terms == owner.facts.terms && facts->deleted == owner.facts.deleted) {
    return Refreshed::same;
  }
  if (!owner.periods->fits(*facts->terms)) return Refreshed::unfit;
  owner.facts = std::move(*facts);
  return Refreshed::changed;
}

Result<> Pass::reach(Affected& owner, Prepared& prepared, Editor& editor, IncidentJob& job) {
  const Refreshed refreshed = refresh(owner, editor.now);
  if (refreshed == Refreshed::unfit) {
    ++left_;
    return {};
  }
  const bool extends = terms_.strategy == Strategy::extension;
  // The directory hears of an edit in this batch only after the commit.
  if (extends) owner.facts.subscription = json_text(record_by_id(editor.db, owner.id).fields);
  Payout& payout = prepared.payout;
  if (extends || refreshed == Refreshed::changed || owner.changes != prepared.changes ||
      std::chrono::abs(editor.now - prepared.time) > kPreparedLasts) {
    payout = payout_for(owner, assessor_at(editor.now), editor.now);
  }
  Amounts given = job.given;
  given += payout.worth;
  if (Result<> within = terms_.check_ceiling(given); !within) return within;
  payout.pay(editor, bookkeeper_, survey_.incident(), owner);
  job.given = given;
  ++job.done;
  if (payout.receipt.nothing == Nothing::something) ++job.compensated;
  return {};
}

}  // namespace weir::incidents
