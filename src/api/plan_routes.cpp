#include "accounts/catalog.h"
#include "accounts/grants.h"
#include "accounts/plan_changes.h"
#include "api/answer.h"
#include "api/routes.h"
#include "api/rows.h"
#include "api/updating.h"

namespace weir::api {
namespace {

Result<Answer> list_plans(Call& call, Database& db) {
  const std::shared_ptr<const Config> config = call.services.config();
  json::array rows;
  for (const auto& [name, plan] : config->plans) rows.push_back(plan_row(plan, "config"));
  for (const Record& plan : search_records(db, {.kind = Kind::plan})) {
    if (config->plans.contains(plan.name)) continue;
    rows.push_back(plan_row(stored_plan(plan.name, plan.fields), "api"));
  }
  return plain_answer(json::object{{"data", std::move(rows)}});
}

Result<Answer> show_plan(Call& call, Database& db) {
  const std::shared_ptr<const Config> config = call.services.config();
  const auto listed = config->plans.find(call.segment);
  if (listed != config->plans.end()) return plain_answer(plan_row(listed->second, "config"));
  return row_answer(live_record(db, Kind::plan, call.segment));
}

Result<Answer> create_plan(Call& call, Editor& editor) {
  Fields fields = call.fields();
  fields.require({"name"});
  const std::string_view name = fields.text("name");
  if (const Result<> read = fields.problem(); !read) return read.error();
  return row_answer(editor.create(Kind::plan, name, call.body.as_object()));
}

// PATCH changes the fields that are sent. PUT clears the others, and makes a plan that is missing.
Result<Answer> edit_plan(Call& call, Editor& editor) {
  json::object& given = call.body.as_object();
  if (given.emplace("name", call.segment).first->value() != json::value(call.segment)) {
    return invalid("name", "cannot be changed");
  }
  const bool replaces = call.exchange.method() == "PUT";
  if (const auto own = editor.check_not_in_config(Kind::plan, call.segment); !own)
    return own.error();
  const Result<Record> plan = live_record(editor.db, Kind::plan, call.segment);
  if (!plan) return replaces ? create_plan(call, editor) : plan.error();
  if (replaces) {
    for (const auto& field : plan->fields) given.emplace(field.key(), nullptr);
  }
  return row_answer(editor.update(*plan, given));
}

Result<Answer> remove_plan(Call& call, Editor& editor) {
  if (const auto own = editor.check_not_in_config(Kind::plan, call.segment); !own)
    return own.error();
  const Result<Record> plan = live_record(editor.db, Kind::plan, call.segment);
  if (!plan) return plan.error();
  if (const Result<> removed = editor.remove(*plan); !removed) return removed.error();
  return row_answer(plan);
}

Result<Answer> change_subscription(Call& call, Editor& editor) {
  Fields fields = call.fields();
  const Result<Record> owner = named_owner(editor.db, fields);
  if (!owner)
    return first_fault(fields, owner.error(),
                       {"id", "at", "plan", "timezone", "plan_starts_at", "plan_expires_at",
                        "extend_by", "restart_cycle"});
  return row_answer(change_plan(editor, *owner, call.body.as_object(), fields));
}

Result<Answer> cancel_change(Call& call, Editor& editor) {
  return row_answer(cancel_plan_change(editor, call.segment));
}

Result<Answer> add_grant(Call& call, Editor& editor) {
  Fields fields = call.fields();
  const Result<Record> owner = named_owner(editor.db, fields);
  if (!owner)
    return first_fault(
        fields, owner.error(),
        {"id", "unit", "per", "models", "amount", "duration", "expires_at", "reason"});
  return row_answer(create_grant(editor, *owner, fields));
}

Result<Answer> show_grant(Call& call, Database& db) {
  return row_answer(sole_record(db, Kind::grant, call.segment));
}

Result<Answer> list_grants(Call& call, Database& db) {
  Fields query = call.query();
  RecordSearch search{.kind = Kind::grant, .descending = true};
  if (query.flag("active").value_or(false)) search.expires_after = call.now;
  if (names_an_owner(query)) {
    const Result<Record> owner = named_owner(db, query);
    if (!owner) return owner.error();
    search.home = owner->id;
  }
  return page_answer(db, search, query, "data");
}

}  // namespace

void add_plan_routes(Router& router) {
  router.add("GET", "/plans", Role::read_only, reading(list_plans));
  router.add("POST", "/plans", Role::admin, editing(taking_fields_of(Kind::plan, create_plan)));
  router.add("GET", "/plans/{name}", Role::read_only, reading(show_plan));
  router.add("PUT", "/plans/{name}", Role::admin, editing(edit_plan));
  router.add("PATCH", "/plans/{name}", Role::admin, editing(edit_plan));
  router.add("DELETE", "/plans/{name}", Role::admin, editing(remove_plan));
  router.add("POST", "/subscriptions", Role::admin, editing(change_subscription));
  router.add("DELETE", "/subscriptions/{id}", Role::admin, editing(cancel_change));
  router.add("GET", "/grants", Role::read_only, reading(list_grants));
  router.add("POST", "/grants", Role::admin, editing(add_grant));
  router.add("GET", "/grants/{id}", Role::read_only, reading(show_grant));
}

}  // namespace weir::api
