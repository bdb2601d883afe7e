#include "accounts/accounts.h"
#include "accounts/keys.h"
#include "accounts/members.h"
#include "api/answer.h"
#include "api/routes.h"
#include "api/updating.h"

namespace weir::api {
namespace {

Result<> join_teams(Editor& editor, const Record& user, Fields& fields) {
  std::vector<std::string_view> teams = fields.texts("teams");
  const std::string_view key_team = fields.text("team_id");
  if (!key_team.empty()) teams.push_back(key_team);
  for (const std::string_view name : teams) {
    const Result<Record> team = live_record(editor.db, Kind::team, name);
    if (!team) {
      return invalid(name == key_team ? "team_id" : "teams",
                     "'" + std::string{name} + "' is not a known team");
    }
    const auto added = add_members(editor, *team, json::object{{"user_id", user.name}}, "teams");
    if (!added) return added.error();
  }
  return {};
}

Result<Record> create_user(Call& call, Editor& editor) {
  Fields fields = call.fields();
  const std::string_view name = fields.text("user_id");
  Result<Record> user =
      editor.create(Kind::user, name.empty() ? random_name() : name, call.body.as_object());
  if (!user) return user;
  if (const Result<> joined = join_teams(editor, *user, fields); !joined) return joined.error();
  return user;
}

// The limits go on the user, so that they also bind every later key.
Result<Answer> new_user(Call& call, Editor& editor) {
  const Result<Record> user = create_user(call, editor);
  if (!user) return user.error();
  if (!call.fields().flag("auto_create_key").value_or(true))
    return row_answer(user, {{"key", nullptr}});
  json::object given{{"user_id", user->name}};
  copy_members(call.body.as_object(), {"key_alias", "duration", "team_id"}, given);
  const Result<IssuedKey> key = create_key(editor, given);
  if (!key) return key.error();
  json::object more{{"key", key->secret},
                    {"token", key->record.name},
                    {"token_id", key->record.name},
                    {"expires", time_or_null(key->record.expires)}};
  copy_members(key->record.fields, {"key_name", "key_alias", "team_id"}, more);
  return row_answer(user, std::move(more));
}

Result<Record> find_user(Call& call, Database& db) {
  Fields fields = call.fields();
  const std::string_view name = fields.text("user_id");
  const std::string_view email = fields.text("user_email");
  if (name.empty() && email.empty()) fields.fail("user_id", "or user_email is required");
  if (const Result<> read = fields.problem(); !read) return read.error();
  return name.empty() ? record_by_alias(db, Kind::user, email) : live_record(db, Kind::user, name);
}

Result<Answer> update_user(Call& call, Editor& editor) {
  Result<Record> user = find_user(call, editor.db);
  if (!user && user.error().cause != Cause::not_found) return user.error();
  user = user ? editor.update(*user, call.body.as_object()) : create_user(call, editor);
  if (!user) return user.error();
  return row_answer_in({{"user_id", user->name}}, "data", user);
}

Result<Answer> user_info(Call& call, Database& db) {
  const Owners& owners = call.caller.parties.owners;
  const std::string own = call.services.accounts.name_of(owners.user);
  if (!own.empty()) call.parameters.emplace("user_id", own);
  std::optional<Owners> only;
  if (!call.caller.acts_as(Role::read_only)) {
    if (own.empty()) return Error{Cause::forbidden, "This key has no user, and may read no other"};
    if (text_in(call.parameters, "user_id") != own) {
      return Error{Cause::forbidden, "This key may only read its own user"};
    }
    only = owners;
  }
  Fields query = call.query();
  const Result<Record> user = named_record(db, Kind::user, query, "user_id");
  if (!user) return first_fault(query, user.error());
  return owner_answer(db, {{"user_id", user->name}}, "user_info", *user, only);
}

Result<Answer> list_users(Call& call, Database& db) {
  Fields query = call.query();
  return page_answer(db, {.kind = Kind::user, .alias = std::string{query.text("user_email")}},
                     query, "users");
}

Result<Answer> delete_user(Call& call, Editor& editor) {
  Fields fields = call.fields();
  const auto names = remove_named(editor, Kind::user, fields, "user_ids");
  if (!names) return names.error();
  return plain_answer(json::object{{"deleted_users", *names}});
}

}  // namespace

void add_user_routes(Router& router) {
  router.add("POST", "/user/new", Role::admin, editing(new_user));
  router.add("GET", "/user/info", Role::caller, reading(user_info));
  router.add("GET", "/user/list", Role::read_only, reading(list_users));
  router.add("POST", "/user/update", Role::admin,
             updating(find_user, taking_fields_of(Kind::user, update_user)));
  router.add("POST", "/user/delete", Role::admin, editing(delete_user));
}

}  // namespace weir::api
