#pragma once

#include "api/answer.h"

// Routes whose body holds a record's fields.
namespace weir::api {

using RecordJob = std::function<Result<Answer>(Call&, Editor&)>;
using Finder = std::function<Result<Record>(Call&, Database&)>;

// Reports an unknown field ahead of a missing one.
RecordJob taking_fields_of(Kind kind, RecordJob job);
// Finds the record that the kind's name field names.
Finder by_name(Kind kind);
// An update may send back the row that it read: read-only fields are dropped if they are unchanged,
// and refused otherwise.
Handler updating(Finder find, RecordJob job);
// Takes only the name of a key or a team.
Handler setting_blocked(Kind kind, bool blocked);

}  // namespace weir::api
