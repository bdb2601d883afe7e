#pragma once

#include "accounts/record.h"
#include "api/router.h"
#include "config/plan.h"

// Records as the API shows them.
namespace weir::api {

// The members of a row that come from other records.
json::object relations_of(Database& db, const Record& record);
// The whole row, which starts from those. Spend comes from the ledger.
Task<Result<json::object>> row_of(Call& call, Record& record, json::object row);

json::object plan_row(const Plan& plan, std::string_view source);

}  // namespace weir::api
