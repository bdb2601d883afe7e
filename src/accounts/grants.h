#pragma once

#include "accounts/editor.h"
#include "accounts/fields.h"

namespace weir {

// Reads id, unit, per, models, amount, reason, and expires_at or duration, then checks `fields`. A
// repeat gives the first record again; the same id with other content is a conflict.
Result<Record> create_grant(Editor& editor, const Record& owner, Fields& fields);

// Makes the record on any thread, for issue_grant. The id must be new.
Record draft_grant(OwnerId owner, std::string id, const Grant& grant, std::string_view reason);
void issue_grant(Editor& editor, Record draft);

Grant stored_grant(const RecordHead& record, const json::object& fields);

}  // namespace weir
