#include "incidents/incident.h"

#include <fmt/core.h>

#include <algorithm>

#include "incidents/job.h"
#include "limits/limit_json.h"

namespace weir::incidents {
namespace {

constexpr std::size_t kIdBytesMax = 64;
constexpr std::size_t kMessageBytesMax = 4000;
constexpr std::size_t kListedNamesMax = 256;
constexpr std::int64_t kUpdatesMax = 200;
constexpr std::size_t kPublicIncidentsMax = 50;
constexpr std::chrono::days kResolvedShownFor{30};

constexpr std::string_view kSelectIncidents =
    "SELECT number, fields, declared_at, declared_by, last_account, changed_at FROM incidents ";

Result<std::string> read_id(const json::value& value, std::string_view field) {
  const std::string_view id = value.is_string() ? std::string_view{value.get_string()} : "";
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '.' || c == '_' || c == '-';
  };
  // Clients take a path's "." and ".." away.
  if (id.find_first_not_of('.') != std::string_view::npos && id.size() <= kIdBytesMax &&
      std::ranges::all_of(id, is_plain)) {
    return std::string{id};
  }
  return invalid(
      field,
      fmt::format("must be up to {} letters, digits, dots, underscores and dashes", kIdBytesMax));
}

Result<std::string> read_message(const json::value& value, std::string_view field) {
  if (value.is_string() && value.get_string().size() <= kMessageBytesMax &&
      value.get_string().find('\0') == json::string::npos) {
    return std::string{value.get_string()};
  }
  return invalid(field,
                 fmt::format("must be text of at most {} bytes, with no NUL", kMessageBytesMax));
}

std::string read_status(Fields& fields) {
  return std::string{
      fields.choice("status", {"investigating", "identified", "monitoring", "resolved"})};
}

std::vector<std::string> read_listed_names(Fields& fields, std::string_view field) {
  const std::vector<std::string_view> names = fields.texts(field);
  if (names.size() > kListedNamesMax) {
    fields.fail(field, fmt::format("must have at most {} names", kListedNamesMax));
  }
  return {names.begin(), names.end()};
}

Result<Incident> read_incident(const json::object& given) {
  Fields fields{given};
  fields.require({"title", "from"});
  Incident incident{
      .id = fields.read("id", read_id).value_or(""),
      .title = std::string{fields.text("title")},
      .notice = fields.read("notice", read_message).value_or(""),
      .status = read_status(fields),
      .is_public = fields.flag("public").value_or(true),
      .range = {fields.time("from").value_or(kEpoch), fields.time("to").value_or(kNever)},
      .models = read_listed_names(fields, "models"),
      .plans = read_listed_names(fields, "plans"),
      .compensation = fields.read("compensation", read_compensation)};
  if (const Result<> checked = fields.check(); !checked) return checked.error();
  const auto [from, to] = incident.range;
  if (to <= from) return invalid("to", "must be after from");
  if (to != kNever && to - from > kLongestIncident) {
    return invalid("to", fmt::format("must be within {} days of from", kLongestIncident.count()));
  }
  return incident;
}

// In one form, which read_incident reads back.
json::object fields_json(const Incident& incident) {
  const auto list = [](const std::vector<std::string>& names) {
    return json::array(names.begin(), names.end());
  };
  return {{"id", incident.id},
          {"title", incident.title},
          {"notice", text_or_null(incident.notice)},
          {"public", incident.is_public},
          {"status", text_or_null(incident.status)},
          {"from", format_time(incident.range.start)},
          {"to", time_or_null(incident.range.end)},
          {"models", list(incident.models)},
          {"plans", list(incident.plans)},
          {"compensation",
           incident.compensation ? json::value(incident.compensation->as_json()) : json::value()}};
}

Incident stored_incident(const Rows& row) {
  Incident incident = read_incident(stored_object(row.text(1))).value();
  incident.number = row.integer(0);
  incident.declared_at = row.time(2);
  incident.declared_by = row.text(3);
  incident.last_account = row.integer(4);
  return incident;
}

void save_incident(Database& db, const Incident& incident, Time now) {
  db.execute("UPDATE incidents SET fields = ?, changed_at = ? WHERE number = ?",
             json_text(fields_json(incident)), now, incident.number);
}

json::array updates_of(Database& db, const Incident& incident) {
  Rows rows = db.query(
      "SELECT posted_at, status, message FROM incident_updates WHERE incident = ? ORDER BY number",
      incident.number);
  json::array updates;
  while (rows.next()) {
    updates.push_back(json::object{
        {"at", format_time(rows.time(0))}, {"status", rows.text(1)}, {"message", rows.text(2)}});
  }
  return updates;
}

std::int64_t first_number(Rows rows) { return rows.next() ? rows.integer(0) : 0; }

}  // namespace

std::string_view Incident::status_at(Time now) const {
  if (!status.empty()) return status;
  return range.end <= now ? "resolved" : "investigating";
}

bool Incident::compensates_as(const Incident& other) const {
  const auto terms = [](std::optional<Compensation> terms) {
    if (!terms) return json::object{};
    terms->ceiling = {};
    return terms->as_json();
  };
  return range == other.range && models == other.models && plans == other.plans &&
         terms(compensation) == terms(other.compensation);
}

Result<Incident> find_incident(Database& db, std::string_view id) {
  if (read_id(json::value(id), "id")) {
    Rows row = db.query(fmt::format("{} WHERE id = ?", kSelectIncidents), id);
    if (row.next()) return stored_incident(row);
  }
  return Error{Cause::not_found, fmt::format("There is no incident named '{}'", id)};
}

Result<Incident> declare_incident(Database& db, const json::object& given, const Actor& actor,
                                  Time now) {
  Result<Incident> incident = read_incident(given);
  if (!incident) return incident;
  if (incident->id.empty()) incident->id = random_name();
  const std::string fields = json_text(fields_json(*incident));
  if (Rows first = db.query("SELECT declared FROM incidents WHERE id = ?", incident->id);
      first.next()) {
    if (first.text(0) == fields) return find_incident(db, incident->id);
    return Error{Cause::conflict,
                 fmt::format("The incident '{}' exists with other content", incident->id), "id"};
  }
  db.execute(
      "INSERT INTO incidents (id, declared, fields, declared_at, declared_by, changed_at, "
      "last_account) VALUES (?, ?, ?, ?, ?, ?, ?)",
      incident->id, fields, fields, now, actor.name, now, next_record_id(db) - 1);
  return find_incident(db, incident->id);
}

Result<Incident> amend_incident(Database& db, std::string_view id, const json::object& given,
                                Time now) {
  const Result<Incident> before = find_incident(db, id);
  if (!before) return before.error();
  json::object fields = fields_json(*before);
  for (const auto& [name, value] : given) fields[name] = value;
  Result<Incident> after = read_incident(fields);
  if (!after) return after;
  if (after->id != id) return invalid("id", "cannot be changed");
  const std::optional<IncidentJob> job = find_job(db, before->number);
  if (job && job->has_begun() && !after->compensates_as(*before)) {
    return Error{Cause::conflict,
                 "This incident's compensation has begun, so its range, models, plans and strategy "
                 "are fixed; declare another incident to give more"};
  }
  after->number = before->number;
  save_incident(db, *after, now);
  return find_incident(db, id);
}

Result<Incident> post_update(Database& db, std::string_view id, const json::object& given,
                             Time now) {
  Result<Incident> incident = find_incident(db, id);
  if (!incident) return incident;
  Fields fields{given};
  fields.require({"message"});
  const std::string message = fields.read("message", read_message).value_or("");
  if (std::string status = read_status(fields); !status.empty()) incident->status = status;
  if (const Result<> checked = fields.check(); !checked) return checked.error();
  if (first_number(db.query("SELECT count(*) FROM incident_updates WHERE incident = ?",
                            incident->number)) >= kUpdatesMax) {
    return Error{Cause::conflict, fmt::format("This incident already has {} updates", kUpdatesMax)};
  }
  db.execute("INSERT INTO incident_updates (incident, posted_at, status, message) VALUES (?,?,?,?)",
             incident->number, now, incident->status_at(now), message);
  save_incident(db, *incident, now);
  return incident;
}

json::object incident_json(Database& db, const Incident& incident, Time now) {
  json::object row = fields_json(incident);
  row["status"] = incident.status_at(now);
  row["updates"] = updates_of(db, incident);
  row["declared_at"] = format_time(incident.declared_at);
  row["declared_by"] = incident.declared_by;
  const std::optional<IncidentJob> job = find_job(db, incident.number);
  row["job"] = job ? json::value(job->as_json()) : json::value();
  row["compensated"] = job ? job->compensated : 0;
  row["given"] = job ? job->given.as_json() : json::object();
  return row;
}

json::array list_incidents(Database& db, std::int64_t offset, std::int64_t limit, Time now) {
  std::vector<Incident> incidents;
  for (Rows rows =
           db.query(fmt::format("{} ORDER BY number DESC LIMIT ? OFFSET ?", kSelectIncidents),
                    limit, offset);
       rows.next();) {
    incidents.push_back(stored_incident(rows));
  }
  json::array list;
  for (const Incident& incident : incidents) list.push_back(incident_json(db, incident, now));
  return list;
}

std::int64_t count_incidents(Database& db) {
  return first_number(db.query("SELECT count(*) FROM incidents"));
}

// Members are picked one by one, since even the name of a plan or a model can be a customer's.
json::array public_incidents(Database& db, Time now) {
  std::vector<Incident> shown;
  for (Rows rows = db.query(fmt::format("{} ORDER BY number DESC", kSelectIncidents));
       shown.size() < kPublicIncidentsMax && rows.next();) {
    Incident incident = stored_incident(rows);
    const bool is_old =
        incident.status_at(now) == "resolved" && now - rows.time(5) > kResolvedShownFor;
    if (incident.is_public && !is_old) shown.push_back(std::move(incident));
  }
  json::array list;
  for (const Incident& incident : shown) {
    json::object row;
    copy_members(fields_json(incident), {"id", "title", "notice", "from", "to"}, row);
    row["status"] = incident.status_at(now);
    row["updates"] = updates_of(db, incident);
    list.push_back(std::move(row));
  }
  return list;
}

}  // namespace weir::incidents
