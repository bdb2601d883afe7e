#pragma once

#include "ledger/entry.h"
#include "storage/database.h"

namespace weir {

// Adds a correction or a refund to the call that it amends. After a refund the outcome is `refund`.
void amend(Entry& call, const Entry& amendment);

// What a call stands charged at, with all its amendments.
Entry net_charge(Database& db, Entry call);

}  // namespace weir
