#pragma once

#include <absl/time/time.h>

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>

#include "cli/command.h"
#include "cli/terminal.h"
#include "core/json.h"

// The gateway's JSON, as people and scripts want it.
namespace weir::cli {

Option json_option();
// Prints the value if --json was given, and says whether it did.
bool print_json(const Arguments& given, const json::value& value);

// A member of an object. Null if there is no such member or no such object.
const json::value& at(const json::value& object, std::string_view name);
const json::array& items(const json::value& array);  // Empty unless it is an array.
double number_of(const json::value& value);          // 0 unless it is a number.

// "-" for what is null or empty, thousands with commas, and lists joined.
std::string shown(const json::value& value);
std::string shown(const json::value& object, std::string_view name);
std::string shown_dollars(const json::value& value);
std::string shown_amount(const json::value& value, std::string_view unit);  // Dollars for "usd".
std::string shown_time(const json::value& value, const char* format = "%Y-%m-%d %H:%M %Z",
                       absl::TimeZone zone = absl::LocalTimeZone());

}  // namespace weir::cli
