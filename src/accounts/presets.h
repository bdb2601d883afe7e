#pragma once

#include <vector>

#include "accounts/editor.h"

// What the config sets for new owners: defaults, and ceilings for keys.
namespace weir {

// Fills in the defaults for whatever the request leaves open in its fields, plan and budget.
json::object with_defaults(const Editor& editor, Kind kind, json::object given);

// Enforces upperbound_key_generate_params. A given value above its ceiling is refused. Ceilings on
// limits are kept in the key's `ceilings`, since its plan and its budget can change later.
Result<> apply_key_ceilings(const Editor& editor, bool creating, json::object& given, Record& key);

// Lowers what a key inherits to its `ceilings`, and adds those for which it has no limit at all.
void lower_to_ceilings(const json::object& fields, const std::vector<Limit>& own,
                       std::vector<Limit>& inherited);

// Shows a ceiling under its field's name, as LiteLLM does, where it is the limit in effect.
void show_ceilings(const json::object& fields, const std::vector<Limit>& in_effect,
                   json::object& row);

}  // namespace weir
