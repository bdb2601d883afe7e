#include "incidents/job.h"

#include <array>

namespace weir::incidents {

json::object IncidentJob::as_json() const {
  constexpr std::array<std::string_view, 3> kStates{"running", "done", "failed"};
  const bool is_reading = total == 0 && state != State::done;
  return {{"state", kStates.at(static_cast<std::size_t>(state))},
          {"progress", json::object{{"stage", is_reading ? "reading the ledger" : "compensating"},
                                    {"done", done},
                                    {"total", total}}},
          {"error", text_or_null(error)},
          {"started_by", started_by.name},
          {"started_at", format_time(started_at)},
          {"updated_at", format_time(updated_at)}};
}

IncidentJob IncidentJob::read(const Rows& row) {
  int column = 0;
  const auto number = [&] { return row.integer(column++); };
  const auto text = [&] { return std::string{row.text(column++)}; };
  IncidentJob job{.incident = number(),
                  .state = static_cast<IncidentJob::State>(number()),
                  .done = number(),
                  .total = number(),
                  .compensated = number(),
                  .error = text(),
                  .started_at = Time{Micros{number()}},
                  .updated_at = Time{Micros{number()}},
                  .started_by = {text(), text()}};
  const json::array given = parse_json(text()).value().as_array();
  for (std::size_t i = 0; i < given.size(); ++i) job.given.of.at(i) = given[i].as_int64();
  return job;
}

std::optional<IncidentJob> find_job(Database& db, std::int64_t incident) {
  Rows row = db.query("SELECT * FROM incident_jobs WHERE incident = ?", incident);
  if (!row.next()) return std::nullopt;
  return IncidentJob::read(row);
}

RunningJobs running_jobs(Database& db) {
  constexpr int kIdColumn = 11;
  Rows rows = db.query(
      "SELECT incident_jobs.*, id FROM incident_jobs JOIN incidents ON number = incident "
      "WHERE state = ?",
      static_cast<std::int64_t>(IncidentJob::State::running));
  RunningJobs jobs;
  while (rows.next()) jobs.emplace_back(rows.text(kIdColumn), IncidentJob::read(rows));
  return jobs;
}

void save_job(Database& db, const IncidentJob& job) {
  db.queue(
      "INSERT INTO incident_jobs VALUES (?,?,?,?,?,?,?,?,?,?,?) ON CONFLICT (incident) DO UPDATE "
      "SET state = excluded.state, done = excluded.done, total = excluded.total, "
      "compensated = excluded.compensated, error = excluded.error, "
      "updated_at = excluded.updated_at, started_by = excluded.started_by, "
      "started_by_key = excluded.started_by_key, given = excluded.given",
      job.incident, static_cast<std::int64_t>(job.state), job.done, job.total, job.compensated,
      job.error, job.started_at, job.updated_at, job.started_by.name, job.started_by.key,
      json_text(json::array(job.given.of.begin(), job.given.of.end())));
}

}  // namespace weir::incidents
