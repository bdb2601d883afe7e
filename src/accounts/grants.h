#pragma once

#include "accounts/editor.h"
#include "accounts/fields.h"

namespace weir {

// Reads id, unit, per, amount, reason, and expires_at or duration, then checks `fields`. A repeat
// gives the first record again; the same id with other content is a conflict.
Result<Record> create_grant(Editor& editor, const Record& owner, Fields& fields);

Grant stored_grant(const RecordHead& record, const json::object& fields);

}  // namespace weir
