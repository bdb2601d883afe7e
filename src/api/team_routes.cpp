#include "accounts/members.h"
#include "api/answer.h"
#include "api/routes.h"
#include "api/updating.h"

namespace weir::api {
namespace {

Result<Answer> new_team(Call& call, Editor& editor) {
  Fields fields = call.fields();
  const std::string_view name = fields.text("team_id");
  const Result<Record> team =
      editor.create(Kind::team, name.empty() ? random_name() : name, call.body.as_object());
  if (const json::value* members = fields.value("members_with_roles"); team && members != nullptr) {
    const auto added = add_members(editor, *team, *members, "members_with_roles");
    if (!added) return added.error();
  }
  return row_answer(team);
}

Result<Answer> update_team(Call& call, Editor& editor) {
  Fields fields = call.fields();
  const Result<Record> team = named_record(editor.db, Kind::team, fields, "team_id");
  if (!team) return team.error();
  return row_answer_in({{"team_id", team->name}}, "data",
                       editor.update(*team, call.body.as_object()));
}

Result<Answer> team_info(Call& call, Database& db) {
  Fields query = call.query();
  const Result<Record> team = named_record(db, Kind::team, query, "team_id");
  if (!team) return first_fault(query, team.error());
  json::array memberships = members_of(db, team->id);
  for (json::value& member : memberships) member.as_object()["team_id"] = team->name;
  return owner_answer(db, {{"team_id", team->name}, {"team_memberships", std::move(memberships)}},
                      "team_info", *team);
}

Result<Answer> list_teams(Call& call, Database& db) {
  Fields query = call.query();
  RecordSearch search{.kind = Kind::team,
                      .with_member = filter_id(db, Kind::user, query.text("user_id"))};
  if (!query.text("organization_id").empty()) search.id = kUnknownOwner;  // No team has one.
  return array_answer(db, search, query);
}

Result<Answer> delete_team(Call& call, Editor& editor) {
  Fields fields = call.fields();
  const auto names = remove_named(editor, Kind::team, fields, "team_ids");
  if (!names) return names.error();
  return plain_answer(json::object{{"deleted_teams", *names}});
}

Result<Answer> member_add(Call& call, Editor& editor) {
  Fields fields = call.fields();
  fields.require({"member"});
  if (fields.value("max_budget_in_team") != nullptr) {
    fields.fail("max_budget_in_team", "is not supported; set max_budget on the user or its key");
  }
  const Result<Record> team = named_record(editor.db, Kind::team, fields, "team_id");
  if (!team) return first_fault(fields, team.error());
  if (const Result<> read = fields.check(); !read) return read.error();
  auto records = add_members(editor, *team, *fields.value("member"), "member");
  if (!records) return records.error();
  records->push_back(*team);
  return Answer{std::move(*records), [](json::array rows) {
                  json::value reply = std::move(rows.back());
                  rows.pop_back();
                  reply.as_object()["updated_users"] = std::move(rows);
                  return reply;
                }};
}

Result<Answer> member_delete(Call& call, Editor& editor) {
  Fields fields = call.fields();
  const std::string_view email = fields.text("user_email");
  const Result<Record> team = named_record(editor.db, Kind::team, fields, "team_id");
  if (!team) return first_fault(fields, team.error(), {"user_id"});
  const Result<Record> user = fields.text("user_id").empty() && !email.empty()
                                  ? record_by_alias(editor.db, Kind::user, email)
                                  : named_record(editor.db, Kind::user, fields, "user_id");
  if (!user) return first_fault(fields, user.error());
  if (const Result<> read = fields.check(); !read) return read.error();
  if (const Result<> removed = remove_member(editor, *team, *user); !removed)
    return removed.error();
  return row_answer(team);
}

}  // namespace

void add_team_routes(Router& router) {
  router.add("POST", "/team/new", Role::admin, editing(new_team));
  router.add("GET", "/team/info", Role::read_only, reading(team_info));
  router.add("GET", "/team/list", Role::read_only, reading(list_teams));
  router.add("POST", "/team/update", Role::admin,
             updating(by_name(Kind::team), taking_fields_of(Kind::team, update_team)));
  router.add("POST", "/team/delete", Role::admin, editing(delete_team));
  router.add("POST", "/team/block", Role::admin, setting_blocked(Kind::team, true));
  router.add("POST", "/team/unblock", Role::admin, setting_blocked(Kind::team, false));
  router.add("POST", "/team/member_add", Role::admin, editing(member_add));
  router.add("POST", "/team/member_delete", Role::admin, editing(member_delete));
}

}  // namespace weir::api
