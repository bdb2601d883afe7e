#pragma once

#include <vector>

#include "accounts/editor.h"

// Who is in which team. It is a record for operators: a call counts against its key's team only.
namespace weir {

// `members` is one {user_id or user_email, role} or a list of them. An unknown user is created.
Result<std::vector<Record>> add_members(Editor& editor, const Record& team,
                                        const json::value& members, std::string_view field);
// The user's keys in that team are deleted.
Result<> remove_member(Editor& editor, const Record& team, const Record& user);

json::array members_of(Database& db, OwnerId team);
json::array team_names_of(Database& db, OwnerId user);

}  // namespace weir
