#pragma once

#include <string_view>

#include "protocols/json_reader.h"

// Reading what a provider sent, where a value of an unexpected type is taken as absent.
namespace weir {

// Compares with a name without being unescaped: providers do not escape their own field names.
using FieldName = ondemand::raw_json_string;

inline bool has_type(ondemand::value& value, ondemand::json_type type) {
  return value.type().value() == type;
}

// Calls visit(FieldName, ondemand::value&) for each field.
template <typename Visit>
void for_each_field(ondemand::object object, Visit visit) {
  for (ondemand::field field : object) visit(field.key(), field.value());
}

template <typename Visit>
void for_each_field(ondemand::value& value, Visit visit) {
  if (has_type(value, ondemand::json_type::object)) {
    for_each_field(value.get_object().value(), visit);
  }
}

template <typename Visit>
void for_each_item(ondemand::value& value, Visit visit) {
  if (!has_type(value, ondemand::json_type::array)) return;
  for (ondemand::value item : value.get_array()) visit(item);
}

// A string as it was written, with its quotes. Empty for another value.
inline std::string_view quoted_text(ondemand::value& value) {
  const std::string_view token = value.raw_json_token();
  return token.starts_with('"') ? token.substr(0, token.rfind('"') + 1) : std::string_view{};
}

// A name, id or status as it was written, without its quotes. Empty for another value.
inline std::string_view label_of(ondemand::value& value) {
  constexpr std::size_t kBytesMax = 256;
  const std::string_view quoted = quoted_text(value);
  if (quoted.size() < 2 || quoted.size() - 2 > kBytesMax) return {};
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace weir
