#pragma once

#include <absl/functional/function_ref.h>

#include <optional>

#include "ledger/entry.h"
#include "storage/database.h"

// Entries as rows of the `entries` table.
namespace weir {

void insert_entry(Database& db, const Entry& entry);
// From a row of "SELECT * FROM entries".
Entry read_entry(const Rows& row);
// From the columns `grants` and `discounts`.
std::vector<GrantPayment> read_payments(std::string_view text);
std::vector<Discount> read_discounts(std::string_view text);

std::optional<Entry> find_entry(Database& db, std::int64_t sequence);
void for_each_entry_after(Database& db, std::int64_t sequence,
                          absl::FunctionRef<void(const Entry&)> visit);

}  // namespace weir
