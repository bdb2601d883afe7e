#pragma once

#include <string>
#include <string_view>

#include "accounts/record.h"
#include "config/config.h"

// Which accounts use each plan and budget, so that none is taken away from under one.
namespace weir {

class Directory;

void save_needs(Database& db, const Record& record, const Record* before);

// Such as "the user 'ada'". Empty if the plan or budget is not in use, now or by a scheduled
// change.
std::string first_user_of(Database& db, const Directory& directory, Kind kind,
                          std::string_view name, Time now);

// Fails if a plan in use is neither in this config nor in the database.
Result<> check_plans_in_use(Database& db, const Directory& directory, const Config& config,
                            Time now);

}  // namespace weir
