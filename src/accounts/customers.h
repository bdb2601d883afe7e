#pragma once

#include <string_view>
#include <vector>

#include "accounts/editor.h"

// A customer that is registered with no owner passes to the first that names it. It is then
// `exclusive`: the name still means that customer, so no other owner may use it.
namespace weir {

// The customer of that name that is or once was nobody's.
Result<Record> open_customer(Database& db, std::string_view name);
// The one that a name alone means: that one, else the only one.
Result<Record> customer_by_name(Database& db, std::string_view name);

// It keeps its id, and so its use.
Result<Record> move_customer(Editor& editor, const Record& customer, OwnerId home);
// Gives the customer of that name to `home` if it is still nobody's.
Result<> claim_customer(Editor& editor, std::string_view name, OwnerId home);
// Makes a deleted exclusive customer nobody's again, so that its use returns with its name.
void release_deleted_customer(Database& db, std::string_view name);

// For every customer of that name, whoever's it is, and those to come. Gives those that exist.
Result<std::vector<Record>> block_customers(Editor& editor, std::string_view name, bool blocked);

}  // namespace weir
