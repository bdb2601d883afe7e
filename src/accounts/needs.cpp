#include "accounts/needs.h"

#include <fmt/core.h>

#include <set>

#include "accounts/directory.h"

namespace weir {
namespace {

using Need = std::pair<Kind, std::string>;

std::set<Need> needs_of(const Record* record) {
  std::set<Need> needs;
  if (record == nullptr || record->deleted) return needs;
  const auto add = [&](Kind kind, std::string_view name) {
    if (!name.empty()) needs.emplace(kind, name);
  };
  add(Kind::budget, text_in(record->fields, "budget_id"));
  add(Kind::plan, text_in(record->fields, "plan"));
  add(Kind::plan, text_in(record->fields, "after_expiry"));
  if (const json::value* changes = record->fields.if_contains("plan_changes")) {
    for (const json::value& change : changes->as_array()) {
      add(Kind::plan, text_in(change.as_object(), "plan"));
    }
  }
  return needs;
}

// Steps from name to name, since there may be a million rows for each.
std::string next_needed_plan(Database& db, std::string_view after) {
  Rows rows =
      db.query("SELECT name FROM account_needs WHERE kind = ? AND name > ? ORDER BY name LIMIT 1",
               number_of(Kind::plan), after);
  return rows.next() ? std::string{rows.text(0)} : "";
}

}  // namespace

void save_needs(Database& db, const Record& record, const Record* before) {
  for (const auto& [kind, name] : needs_of(before)) {
    db.queue("DELETE FROM account_needs WHERE kind = ? AND name = ? AND account_id = ?",
             number_of(kind), name, record.id);
  }
  for (const auto& [kind, name] : needs_of(&record)) {
    db.queue("INSERT INTO account_needs VALUES (?, ?, ?)", number_of(kind), name, record.id);
  }
}

std::string first_user_of(Database& db, const Directory& directory, Kind kind,
                          std::string_view name, Time now) {
  Rows rows = db.query("SELECT account_id FROM account_needs WHERE kind = ? AND name = ?",
                       number_of(kind), name);
  while (rows.next()) {
    Record record = record_by_id(db, rows.integer(0));
    directory.apply_due_changes(record.fields, now);
    if (needs_of(&record).contains({kind, std::string{name}})) {
      return fmt::format("the {} '{}'", name_of(record.kind), record.name);
    }
  }
  return {};
}

Result<> check_plans_in_use(Database& db, const Directory& directory, const Config& config,
                            Time now) {
  for (std::string name = next_needed_plan(db, ""); !name.empty();
       name = next_needed_plan(db, name)) {
    if (config.plans.contains(name) || live_record(db, Kind::plan, name)) continue;
    const std::string user = first_user_of(db, directory, Kind::plan, name, now);
    if (user.empty()) continue;
    return Error{Cause::conflict,
                 fmt::format("the plan '{}' is not in the config, but {} uses it; keep the plan "
                             "until its users have moved to another",
                             name, user)};
  }
  return {};
}

}  // namespace weir
