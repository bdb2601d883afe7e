#pragma once

#include <optional>
#include <string>
#include <vector>

#include "accounts/editor.h"
#include "incidents/compensation.h"

// Incidents as the operator declares and changes them.
namespace weir::incidents {

inline constexpr std::chrono::days kLongestIncident{92};

struct Incident {
  std::int64_t number = 0;
  std::string id;
  std::string title;
  std::string notice;
  std::string status;  // Empty until the operator sets one.
  bool is_public = true;
  Window range{kEpoch, kNever};     // It ends kNever while the incident lasts.
  std::vector<std::string> models;  // Patterns. Empty: all.
  std::vector<std::string> plans;
  std::optional<Compensation> compensation;

  Time declared_at;
  std::string declared_by;
  OwnerId last_account = kNobody;  // Later ones were made after the declaration.

  [[nodiscard]] std::string_view status_at(Time now) const;
  // Whether both give the same to the same owners, ceilings aside.
  [[nodiscard]] bool compensates_as(const Incident& other) const;
  // On its entries and grants.
  [[nodiscard]] std::string reason() const { return "incident " + id; }
};

Result<Incident> find_incident(Database& db, std::string_view id);

// A repeat gives the incident again; the same id with other content is a conflict.
Result<Incident> declare_incident(Database& db, const json::object& given, const Actor& actor,
                                  Time now);
// Changes the fields that are given. What decides the compensation is fixed once that has begun.
Result<Incident> amend_incident(Database& db, std::string_view id, const json::object& given,
                                Time now);
Result<Incident> post_update(Database& db, std::string_view id, const json::object& given,
                             Time now);

json::object incident_json(Database& db, const Incident& incident, Time now);
// Newest first.
json::array list_incidents(Database& db, std::int64_t offset, std::int64_t limit, Time now);
std::int64_t count_incidents(Database& db);
// What anyone may see.
json::array public_incidents(Database& db, Time now);

}  // namespace weir::incidents
