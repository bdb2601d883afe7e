#include "incidents/compensator.h"

#include "core/log.h"
#include "incidents/job.h"
#include "incidents/pass.h"
#include "incidents/payout.h"

namespace weir::incidents {
namespace {

constexpr int kPassesMax = 20;
// For an operator whose clock is ahead.
constexpr Micros kClockSlack = std::chrono::minutes{1};
constexpr Micros kEndRecheck = std::chrono::milliseconds{5};

// A repeat leaves a finished job as it is, unless it finds someone new.
Result<Incident> open_job(Database& db, std::string_view id, const Actor& actor, Time now) {
  Result<Incident> incident = find_incident(db, id);
  if (!incident) return incident;
  if (!incident->compensation) {
    return invalid("compensation", "is required, since the incident has none");
  }
  if (incident->range.end == kNever) {
    return Error{Cause::conflict, "The incident has no end yet; set its `to` first", "to"};
  }
  // An owner is compensated once, so its later charges in the range would never come back.
  if (incident->range.end > now + kClockSlack) {
    return Error{Cause::conflict, "The incident has not ended yet; wait, or set an earlier `to`",
                 "to"};
  }
  IncidentJob job = find_job(db, incident->number)
                        .value_or(IncidentJob{.incident = incident->number, .started_at = now});
  if (job.state == IncidentJob::State::done && job.done > 0) return incident;
  job.state = IncidentJob::State::running;
  job.error.clear();
  job.updated_at = now;
  job.started_by = actor;
  save_job(db, job);
  return incident;
}

Result<> close_job(Database& db, const Incident& incident, const Result<>& result, Time now) {
  std::optional<IncidentJob> job = find_job(db, incident.number);
  if (!job || job->state == IncidentJob::State::done) return {};
  job->state = result ? IncidentJob::State::done : IncidentJob::State::failed;
  job->error = result ? "" : result.error().message;
  if (result) job->total = job->done;
  job->updated_at = now;
  save_job(db, *job);
  return {};
}

}  // namespace

Task<Result<>> Compensator::Run::ended() {
  while (!has_ended) co_await sleep_for(kEndRecheck);
  co_return result;
}

Compensator::Compensator(Store& store, Accounts& accounts, Quota& quota, const Clock& clock)
    : store_{store},
      accounts_{accounts},
      quota_{quota},
      clock_{clock},
      surveyor_{store, quota.refusals(), accounts} {
  quota.bookkeeper().around_amendment = [&quota, &accounts, &clock](
                                            Transaction& transaction, const Entry& amendment,
                                            absl::FunctionRef<void()> book) {
    offset_amendment(transaction, quota.bookkeeper(), accounts.directory(), amendment, book,
                     clock.now());
  };
}

Task<Result<std::shared_ptr<Compensator::Run>>> Compensator::start(std::string id, Actor actor) {
  const auto run = std::make_shared<Run>();
  {
    const std::scoped_lock lock{mutex_};
    const auto [place, is_new] = runs_.try_emplace(id, run);
    if (!is_new) co_return place->second;
  }
  const auto open = [&](Transaction& transaction) {
    return open_job(transaction.db, id, actor, clock_.now());
  };
  Result<Incident> incident = co_await store_.write(open);
  if (!incident) {
    end(id, *run, incident.error());
    co_return incident.error();
  }
  spawn(finish(std::move(*incident), std::move(actor), run));
  co_return run;
}

Task<> Compensator::finish(Incident incident, Actor actor, std::shared_ptr<Run> run) {
  Result<> result = Error{Cause::internal, "The compensation failed; the gateway's log says why"};
  try {
    result = co_await reach_everyone(incident, actor);
  } catch (const std::exception& error) {
    log::error("the compensation of {} failed: {}", incident.id, error.what());
  }
  // After a fault of the database the job stays running, so that it is resumed.
  if (result || result.error().cause != Cause::storage_unavailable) {
    const auto close = [&](Transaction& transaction) {
      return close_job(transaction.db, incident, result, clock_.now());
    };
    const Result<> closed = co_await store_.write(close);
    if (!closed) result = closed;
  }
  end(incident.id, *run, std::move(result));
}

Task<Result<>> Compensator::reach_everyone(const Incident& incident, const Actor& actor) {
  for (int passes = 0; passes < kPassesMax; ++passes) {
    auto pass =
        std::make_unique<Pass>(incident, actor, accounts_.directory(), quota_.bookkeeper(), clock_);
    const Result<> result = co_await walk(*pass, incident);
    const bool left_some = pass->left_some();
    // Freeing 100,000 owners would hold this loop's calls up for a tenth of a second.
    const std::function<Result<>(Database&)> discard = [&](Database& /*db*/) -> Result<> {
      pass.reset();
      return {};
    };
    co_await surveyor_.read_briefly(discard);
    if (!result || !left_some) co_return result;
  }
  co_return Error{Cause::conflict, "Some owners kept changing meanwhile; apply it again"};
}

// While a step is being prepared, charges have a commit of their own.
Task<Result<>> Compensator::walk(Pass& pass, const Incident& incident) {
  const std::function<Result<>(Database&, ReadProgress&)> read =
      [&](Database& db, ReadProgress& progress) { return pass.read(db, progress); };
  const std::function<Result<>(Database&)> prepare = [&](Database& db) -> Result<> {
    pass.prepare(db);
    return {};
  };
  Result<> result = co_await surveyor_.read(incident, clock_.now(), read);
  const auto step = [&](Transaction& transaction) { result = pass.step(transaction); };
  while (result && pass.has_more()) {
    if (const Result<> ready = co_await surveyor_.read_briefly(prepare); !ready) co_return ready;
    if (const Result<> stored = co_await store_.append(step); !stored) co_return stored;
  }
  co_return result;
}

void Compensator::end(const std::string& id, Run& run, Result<> result) {
  run.result = std::move(result);
  const std::scoped_lock lock{mutex_};
  runs_.erase(id);
  run.has_ended = true;
}

Task<> Compensator::resume_stalled() {
  if (!store_.leads()) co_return;
  const auto read = [](Database& db) -> Result<RunningJobs> { return running_jobs(db); };
  const Result<RunningJobs> jobs = co_await store_.read(read);
  if (!jobs) co_return;
  const auto earlier = std::exchange(last_progress_, {});
  for (const auto& [id, job] : *jobs) {
    last_progress_[id] = job.done;
    const auto found = earlier.find(id);
    if (found != earlier.end() && found->second == job.done) co_await start(id, job.started_by);
  }
}

}  // namespace weir::incidents
