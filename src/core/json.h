#pragma once

#include <boost/json/value.hpp>
#include <string>
#include <string_view>

#include "core/result.h"

namespace weir {

namespace json = boost::json;

inline constexpr std::size_t kJsonDepthMax = 32;

// Refuses repeated keys and deep nesting. Unlike Boost's own, it reads 0.15 as the nearest double.
Result<json::value> parse_json(std::string_view text, std::size_t depth_max = kJsonDepthMax);
// Reads an object that weir wrote itself; empty text is an empty object.
json::object stored_object(std::string_view text);
// Writes 0.15 as such, where Boost writes 1.5E-1.
std::string json_text(const json::value& value);

json::value text_or_null(std::string_view text);  // Null if empty.
json::value time_or_null(Time time);              // Null if kNever.
// Empty unless the member is a string.
std::string_view text_in(const json::object& object, std::string_view name);
bool flag_in(const json::object& object, std::string_view name);
bool is_blank(const json::value& value);  // null, "", [] or {}.
// Those of the members that `from` has.
void copy_members(const json::object& from, std::initializer_list<std::string_view> names,
                  json::object& to);

}  // namespace weir
