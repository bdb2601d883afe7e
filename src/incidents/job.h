#pragma once

#include <optional>
#include <string>
#include <vector>

#include "accounts/editor.h"
#include "incidents/compensation.h"

namespace weir::incidents {

// How far an incident's compensation has come.
struct IncidentJob {
  enum class State : std::uint8_t { running, done, failed };  // Stored by number.

  std::int64_t incident = 0;
  State state = State::running;
  std::int64_t done = 0;  // Owners with a receipt.
  std::int64_t total = 0;
  std::int64_t compensated = 0;  // Those of `done` that were given something.
  std::string error;
  Time started_at;
  Time updated_at;
  Actor started_by;
  Amounts given;

  static IncidentJob read(const Rows& row);
  [[nodiscard]] bool has_begun() const { return done > 0 || state == State::running; }
  [[nodiscard]] json::object as_json() const;
};

std::optional<IncidentJob> find_job(Database& db, std::int64_t incident);
void save_job(Database& db, const IncidentJob& job);

using RunningJobs = std::vector<std::pair<std::string, IncidentJob>>;  // With the incident's id.
RunningJobs running_jobs(Database& db);

}  // namespace weir::incidents
