#include "accounts/plan_changes.h"

#include <fmt/core.h>

#include "accounts/directory.h"
#include "limits/limit_json.h"

namespace weir {
namespace {

constexpr std::size_t kScheduledMax = 100;

struct Earlier {
  OwnerId owner;
  std::string request;
};

std::optional<Earlier> find_change(Database& db, std::string_view id) {
  Rows rows = db.query("SELECT account_id, request FROM subscription_changes WHERE id = ?", id);
  if (!rows.next()) return std::nullopt;
  return Earlier{rows.integer(0), std::string{rows.text(1)}};
}

// In one form, so that a repeat can be told by its text.
Result<json::object> read_change(const json::object& given, Fields& fields) {
  fields.require({"id"});
  fields.text("plan");
  fields.read("timezone", read_zone);
  const bool has_start = fields.time("plan_starts_at").has_value();
  const bool has_expiry = fields.time("plan_expires_at").has_value();
  json::object change;
  copy_members(given, {"plan", "timezone", "plan_starts_at", "plan_expires_at"}, change);
  if (const auto period = fields.read("extend_by", read_period)) {
    if (period->kind == Period::Kind::total) fields.fail("extend_by", "must be a length of time");
    if (has_expiry) fields.fail("extend_by", "cannot go with plan_expires_at");
    change["extend_by"] = period->text();
  }
  if (fields.flag("restart_cycle").value_or(false)) {
    if (has_start) fields.fail("restart_cycle", "cannot go with plan_starts_at");
    change["restart_cycle"] = true;
  }
  const bool changes_nothing = change.empty();
  change["id"] = fields.text("id");
  if (const auto at = fields.time("at")) change["at"] = format_time(*at);
  if (const Result<> read = fields.check(); !read) return read.error();
  if (changes_nothing) return invalid("plan", "or extend_by or another change is required");
  if (const Result<> dates = check_dates(change); !dates) return dates.error();
  return change;
}

json::object with_change(json::object fields, json::object change, Time at) {
  change["at"] = format_time(at);
  schedule_change(fields, std::move(change));
  return fields;
}

// When the change is to take effect, such that it does not lock the owner out by surprise.
Result<Time> effective_time(const Editor& editor, const Record& owner, const json::object& change) {
  using State = Subscription::State;
  const Directory& directory = editor.directory;
  Time at = parse_time(text_in(change, "at")).value_or(editor.now);
  const Time soonest = std::max(at, editor.now);
  const Subscription after =
      directory.subscription_at(with_change(owner.fields, change, at), soonest);
  if (after.state != State::active && change.contains("plan_starts_at") && after.calendar.anchor &&
      directory.subscription_at(owner.fields, soonest).state == State::active) {
    const Time start = after.calendar.start_of(*after.calendar.anchor);
    if (start > soonest) at = start;
  }
  const bool begins = !text_in(change, "plan_starts_at").empty() || change.contains("plan") ||
                      change.contains("restart_cycle");
  if (!begins || change.contains("extend_by") || change.contains("plan_expires_at")) return at;

  const Time then = std::max(at, editor.now);
  json::object fields = with_change(owner.fields, change, at);
  directory.apply_due_changes(fields, then);
  const Time expiry = directory.subscription_at(fields, kEpoch).expires;
  if (expiry > then) return at;
  return invalid("extend_by", fmt::format("or plan_expires_at (null for none) is needed: the "
                                          "subscription's expiry, {}, comes before this change",
                                          format_time(expiry)));
}

}  // namespace

Result<Record> change_plan(Editor& editor, const Record& owner, const json::object& given,
                           Fields& fields) {
  Result<json::object> change = read_change(given, fields);
  if (!change) return change.error();
  const std::string id{text_in(*change, "id")};
  const std::string request = json_text(*change);
  if (const auto earlier = find_change(editor.db, id)) {
    if (earlier->owner == owner.id && earlier->request == request) return owner;
    return Error{Cause::conflict, fmt::format("The change '{}' exists with other content", id),
                 "id"};
  }
  if (const Result<> known = editor.check_plan("plan", text_in(*change, "plan")); !known) {
    return known.error();
  }
  const Result<Time> at = effective_time(editor, owner, *change);
  if (!at) return at.error();
  (*change)["at"] = format_time(*at);
  Record changed = owner;
  editor.directory.apply_due_changes(changed.fields, editor.now);
  schedule_change(changed.fields, std::move(*change));
  editor.directory.apply_due_changes(changed.fields, editor.now);
  const json::value* scheduled = changed.fields.if_contains("plan_changes");
  if (scheduled != nullptr && scheduled->as_array().size() > kScheduledMax) {
    return invalid("at", fmt::format("makes more than {} scheduled changes", kScheduledMax));
  }
  editor.db.execute("INSERT INTO subscription_changes VALUES (?, ?, ?)", id, owner.id, request);
  editor.save(changed, &owner, "subscription_changed");
  return changed;
}

Result<Record> cancel_plan_change(Editor& editor, std::string_view id) {
  const auto earlier = find_change(editor.db, id);
  if (!earlier) return Error{Cause::not_found, fmt::format("There is no change named '{}'", id)};
  const Record owner = record_by_id(editor.db, earlier->owner);
  Record changed = owner;
  editor.directory.apply_due_changes(changed.fields, editor.now);
  if (owner.deleted || !cancel_change(changed.fields, id)) {
    return Error{Cause::conflict, fmt::format("The change '{}' is no longer scheduled", id)};
  }
  editor.save(changed, &owner, "subscription_changed");
  return changed;
}

}  // namespace weir
