#pragma once

#include "accounts/editor.h"
#include "accounts/fields.h"

// Renewals and changes of plan, now or later.
namespace weir {

// Reads id, at, plan, timezone, plan_starts_at, plan_expires_at, extend_by and restart_cycle from
// `fields`, which reads `given`, and checks it. A repeat changes nothing; the same id with other
// content is a conflict. Both give the owner as it now is.
Result<Record> change_plan(Editor& editor, const Record& owner, const json::object& given,
                           Fields& fields);
Result<Record> cancel_plan_change(Editor& editor, std::string_view id);

}  // namespace weir
