#pragma once

#include <span>

#include "accounts/record.h"
#include "api/router.h"
#include "config/plan.h"

// Records as the API shows them.
namespace weir::api {

// The members of a row that come from other records.
json::object relations_of(Database& db, const Record& record);
// Makes each of those its record's whole row. Spend comes from the ledger.
Task<Result<>> complete_rows(Call& call, std::span<Record> records, std::span<json::object> rows);

json::object plan_row(const Plan& plan, std::string_view source);

}  // namespace weir::api
