#include "accounts/editor.h"

#include <fmt/core.h>

#include "accounts/directory.h"
#include "accounts/field_rules.h"
#include "accounts/fields.h"
#include "accounts/keys.h"
#include "accounts/needs.h"
#include "accounts/presets.h"
#include "limits/limit_json.h"

namespace weir {
namespace {

json::object audited_values(const Record* record) {
  if (record == nullptr || record->deleted) return {};
  json::object values = record->fields;
  if (record->kind == Kind::key) values["token"] = record->name;
  if (record->expires != kNever) values["expires"] = format_time(record->expires);
  return values;
}

// The members of `values` that `other` does not have just so.
json::object differences(const json::object& values, const json::object& other) {
  json::object changed;
  for (const auto& member : values) {
    const json::value* same = other.if_contains(member.key());
    if (same == nullptr || *same != member.value()) changed[member.key()] = member.value();
  }
  return changed;
}

Result<> check_alias(Database& db, const Record& record) {
  const std::string_view field = alias_field(record.kind);
  const std::string_view alias = text_in(record.fields, field);
  if (alias.empty()) return {};
  const Result<Record> holder = record_by_alias(db, record.kind, alias);
  if (!holder || holder->id == record.id) return {};
  return invalid(field, fmt::format("'{}' belongs to another {}", alias, name_of(record.kind)));
}

// Sets `id` to the record that a given field names.
Result<> follow(Database& db, const json::object& given, Kind kind, OwnerId& id) {
  const std::string_view field = name_field(kind);
  if (!given.contains(field)) return {};
  const std::string_view name = text_in(given, field);
  const Result<Record> named = live_record(db, kind, name);
  if (!named && !name.empty()) {
    return invalid(field, fmt::format("'{}' is not a known {}", name, name_of(kind)));
  }
  id = named ? named->id : kNobody;
  return {};
}

}  // namespace

std::string random_name() {
  const std::string hex = to_hex(random_bytes(15));
  return fmt::format("{}-{}-4{}-8{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 3),
                     hex.substr(15, 3), hex.substr(18));
}

Editor::Editor(Transaction& transaction, Directory& directory, Actor actor, Time now)
    : transaction{transaction},
      db{transaction.db},
      directory{directory},
      config{directory.config()},
      now{now},
      actor_{std::move(actor)} {}

Record Editor::blank_record(Kind kind, std::string_view name, OwnerId home) const {
  Record record{{.kind = kind, .name = std::string{name}, .home = home}};
  record.created_at = now;
  record.created_by = actor_.name;
  return record;
}

Result<Record> Editor::start_record(Kind kind, std::string_view name, OwnerId home) const {
  if (const Result<> free = check_not_in_config(kind, name); !free) return free.error();
  Record record = blank_record(kind, name, home);
  std::optional<Record> earlier = find_record(db, kind, name, home);
  if (!earlier) return record;
  if (earlier->deleted) {
    record.id = earlier->id;
    return record;
  }
  if (std::exchange(earlier->implicit, false)) return std::move(*earlier);
  Error taken =
      invalid(name_field(kind), fmt::format("names a {} that exists already", name_of(kind)));
  if (kind == Kind::plan) taken.cause = Cause::conflict;
  return taken;
}

Result<Record> Editor::create(Kind kind, std::string_view name, const json::object& given,
                              OwnerId home) {
  Result<Record> record = start_record(kind, name, home);
  if (!record) return record;
  const Record before = *record;
  if (const Result<> changed = change(*record, given, true); !changed) return changed.error();
  save(*record, &before, "created");
  return record;
}

Result<Record> Editor::find_or_create(Kind kind, std::string_view name, OwnerId home) {
  if (Result<Record> found = live_record(db, kind, name, home)) return found;
  Result<Record> record = start_record(kind, name, home);
  if (!record) return record;
  record->implicit = true;
  if (const Result<> changed = change(*record, {}, true); !changed) return changed.error();
  save(*record, nullptr, "created");
  return record;
}

Result<Record> Editor::update(const Record& record, const json::object& given) {
  Record updated = record;
  if (const Result<> changed = change(updated, given, false); !changed) return changed.error();
  save(updated, &record, "updated");
  return updated;
}

Result<> Editor::change(Record& record, const json::object& given, bool creating) {
  if (Result<> checked = check_fields(record.kind, given, creating); !checked) return checked;
  // A record that a call brought into being has had its defaults, and may have been edited since.
  const bool from_nothing = creating && (record.updated_at == kEpoch);
  json::object all = from_nothing ? with_defaults(*this, record.kind, given) : given;
  if (record.kind == Kind::key) {
    if (Result<> within = apply_key_ceilings(*this, from_nothing, all, record); !within)
      return within;
  }
  if (creating && record.kind == Kind::customer && live_record(db, Kind::block, record.name)) {
    all["blocked"] = true;
  }
  directory.apply_due_changes(record.fields, now);
  merge_fields(record.kind, all, record.fields);
  record.blocked = flag_in(record.fields, "blocked");

  std::vector<Error> problems;
  read_limit_fields(record.fields, "", problems);
  if (!problems.empty()) return problems.front();
  if (all.contains("plan_starts_at") || all.contains("plan_expires_at")) {
    if (Result<> dates = check_dates(record.fields); !dates) return dates;
  }
  if (Result<> unique = check_alias(db, record); !unique) return unique;
  return link(record, all);
}

Result<> Editor::check_plan(std::string_view field, std::string_view name) const {
  if (name.empty() || config->plans.contains(name) || live_record(db, Kind::plan, name)) return {};
  return invalid(field, fmt::format("'{}' is not a known plan; /plans lists them", name));
}

Result<> Editor::check_not_in_config(Kind kind, std::string_view name) const {
  if (kind != Kind::plan || !config->plans.contains(name)) return {};
  return Error{Cause::conflict,
               fmt::format("The plan '{}' is in the config file; change it there", name), "name"};
}

Result<> Editor::link(Record& record, const json::object& given) {
  if (record.kind == Kind::budget) return {};
  if (record.kind == Kind::plan) {
    const std::string_view next = text_in(given, "after_expiry");
    if (next == record.name) return invalid("after_expiry", "must name another plan");
    return check_plan("after_expiry", next);
  }
  if (Result<> known = check_plan("plan", text_in(given, "plan")); !known) return known;
  if (Result<> known = follow(db, given, Kind::budget, record.budget); !known) return known;
  return record.kind == Kind::key ? link_key(record, given) : Result<>{};
}

Result<> Editor::link_key(Record& record, const json::object& given) {
  if (given.contains("duration")) {
    const Result<Time> expires = read_key_expiry(given, now);
    if (!expires) return expires.error();
    record.expires = *expires;
  }
  // LiteLLM lets a key name a user that was never created.
  if (const std::string_view user = text_in(given, "user_id"); !user.empty()) {
    if (const Result<Record> made = find_or_create(Kind::user, user); !made) return made.error();
  }
  if (Result<> known = follow(db, given, Kind::user, record.user); !known) return known;
  return follow(db, given, Kind::team, record.team);
}

Result<> Editor::remove(const Record& record) {
  if (record.kind == Kind::plan || record.kind == Kind::budget) {
    const std::string user = first_user_of(db, directory, record.kind, record.name, now);
    if (!user.empty()) {
      return Error{Cause::conflict, fmt::format("The {} '{}' is in use by {}", name_of(record.kind),
                                                record.name, user)};
    }
  }
  if (record.kind == Kind::user || record.kind == Kind::team) {
    RecordSearch keys;
    (record.kind == Kind::user ? keys.user : keys.team) = record.id;
    for (const Record& key : search_records(db, keys)) {
      if (Result<> removed = remove(key); !removed) return removed;
    }
    db.execute("DELETE FROM team_members WHERE team_id = ? OR user_id = ?", record.id, record.id);
  }
  Record gone = record;
  gone.deleted = true;
  save(gone, &record, "deleted");
  return {};
}

void Editor::save(Record& record, const Record* before, std::string_view action) {
  record.is_new = record.id == kNobody;
  if (record.is_new) {
    if (next_id_ == 0) next_id_ = next_record_id(db);
    record.id = next_id_++;
  }
  if (next_revision_ == 0) next_revision_ = next_revision(db);
  record.updated_at = now;
  record.updated_by = actor_.name;
  save_needs(db, record, before);
  if (before == nullptr) {
    audit(record.id, action, {}, audited_values(&record));
  } else {
    const json::object old_values = audited_values(before);
    const json::object new_values = audited_values(&record);
    audit(record.id, action, differences(old_values, new_values),
          differences(new_values, old_values));
  }
  transaction.on_commit([&directory = directory, saved = save_record(db, record, next_revision_++),
                         now = now]() mutable { directory.publish(std::move(saved), now); });
}

void Editor::audit(OwnerId account, std::string_view action, json::object old_values,
                   json::object new_values) {
  db.queue(
      "INSERT INTO audit (changed_at, changed_by, changed_by_key, action, account_id, old_values, "
      "new_values) VALUES (?, ?, ?, ?, ?, ?, ?)",
      now, actor_.name, actor_.key, action, account, json_text(std::move(old_values)),
      json_text(std::move(new_values)));
}

}  // namespace weir
