#pragma once

#include "cli/form.h"
#include "cli/terminal.h"

// What the commands about keys, plans and grants have in common.
namespace weir::cli {

inline constexpr std::string_view kLimitHelp =
    "A limit is UNIT/PER=AMOUNT, then any of mode, algorithm, burst, scope and model:\n"
    "  --limit tokens/day=2000000 --limit concurrent=8 --limit usd/month=100,mode=soft\n"
    "It replaces the limit on the same thing and leaves the others. The amount `none` removes it.";

// The options for limits, models, priority and any other field.
std::vector<Option> terms_options(const Form& form, std::vector<Option> first = {});
// The body that they ask for. `current` is the row that is being changed, if there is one.
json::object read_terms(const Form& form, const Arguments& given, const json::value& current = {});

std::string shown_period(const json::value& limit);  // "tokens/day", with what narrows it.
std::string shown_limits(const json::value& limits);
// A row for each of these members that is set.
void add_members(Table& table, const json::value& row,
                 std::initializer_list<std::string_view> names);

// The hash of the key with this secret, hash or alias. A secret never goes into a URL.
std::string find_key(const Client& client, const std::string& name);
// A key's alias, or else its hash.
std::string shown_key(const json::value& row);

// Of an object with `scope` and `id`.
std::string shown_owner(const json::value& owner);

// --key, --user, --team and --customer.
Form owner_form();
void require_owner(const Arguments& given);
// As Form::read, with an alias or secret in `key` turned into its hash.
json::object read_with_key(const Form& form, const Arguments& given, const Client& client);

}  // namespace weir::cli
