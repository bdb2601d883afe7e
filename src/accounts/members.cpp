#include "accounts/members.h"

#include <fmt/core.h>

#include "accounts/fields.h"

namespace weir {
namespace {

Result<Record> user_for(Editor& editor, std::string_view name, std::string_view email) {
  Result<Record> user = name.empty() ? record_by_alias(editor.db, Kind::user, email)
                                     : live_record(editor.db, Kind::user, name);
  if (user) return user;
  if (email.empty()) return editor.find_or_create(Kind::user, name);
  return editor.create(Kind::user, name.empty() ? random_name() : name, {{"user_email", email}});
}

Result<Record> add_member(Editor& editor, const Record& team, const json::value& member,
                          const std::string& field) {
  if (!member.is_object()) return invalid(field, "must be an object with user_id or user_email");
  Fields fields{member.get_object(), field + "."};
  const std::string_view name = fields.text("user_id");
  const std::string_view email = fields.text("user_email");
  std::string_view role = fields.choice("role", {"user", "admin"});
  if (role.empty()) role = "user";
  if (name.empty() && email.empty()) fields.fail("user_id", "or user_email is required");
  if (const Result<> read = fields.check(); !read) return read.error();
  Result<Record> user = user_for(editor, name, email);
  if (!user) return user;
  editor.db.execute(
      "INSERT INTO team_members VALUES (?, ?, ?) "
      "ON CONFLICT (team_id, user_id) DO UPDATE SET role = excluded.role",
      team.id, user->id, role);
  editor.audit(team.id, "member_added", {}, {{"user_id", user->name}, {"role", role}});
  return user;
}

}  // namespace

Result<std::vector<Record>> add_members(Editor& editor, const Record& team,
                                        const json::value& members, std::string_view field) {
  const json::array* list = members.if_array();
  std::vector<Record> users;
  for (std::size_t i = 0; i < (list == nullptr ? 1 : list->size()); ++i) {
    Result<Record> user =
        list == nullptr ? add_member(editor, team, members, std::string{field})
                        : add_member(editor, team, (*list)[i], fmt::format("{}[{}]", field, i));
    if (!user) return user.error();
    users.push_back(std::move(*user));
  }
  return users;
}

Result<> remove_member(Editor& editor, const Record& team, const Record& user) {
  if (editor.db.execute("DELETE FROM team_members WHERE team_id = ? AND user_id = ?", team.id,
                        user.id) == 0) {
    return invalid("user_id", "names a user who is not in the team");
  }
  editor.audit(team.id, "member_removed", {{"user_id", user.name}}, {});
  for (const Record& key : search_records(editor.db, {.user = user.id, .team = team.id})) {
    if (Result<> removed = editor.remove(key); !removed) return removed;
  }
  return {};
}

json::array members_of(Database& db, OwnerId team) {
  json::array members;
  Rows rows = db.query(
      "SELECT a.name, coalesce(a.alias, ''), m.role FROM team_members m "
      "JOIN accounts a ON a.id = m.user_id WHERE m.team_id = ? ORDER BY m.user_id",
      team);
  while (rows.next()) {
    members.push_back(json::object{{"user_id", rows.text(0)},
                                   {"user_email", text_or_null(rows.text(1))},
                                   {"role", rows.text(2)}});
  }
  return members;
}

json::array team_names_of(Database& db, OwnerId user) {
  json::array names;
  Rows rows = db.query(
      "SELECT a.name FROM team_members m JOIN accounts a ON a.id = m.team_id WHERE m.user_id = ? "
      "ORDER BY m.team_id",
      user);
  while (rows.next()) names.emplace_back(rows.text(0));
  return names;
}

}  // namespace weir
