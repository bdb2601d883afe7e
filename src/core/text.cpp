#include "core/text.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <simdjson.h>

#include <boost/json/serialize.hpp>

namespace weir {

std::string valid_utf8(std::string_view text) {
  if (simdjson::validate_utf8(text)) return std::string{text};
  return absl::CHexEscape({text.data(), text.size()});
}

std::string json_quote(std::string_view text) {
  return boost::json::serialize(boost::json::string_view{text});
}

std::string csv_cell(const std::string& text) {
  const bool looks_like_formula = text.find_first_of("=+-@\t\r") == 0;
  if (!looks_like_formula && text.find_first_of("\",;\r\n\t") == std::string::npos) return text;
  return (looks_like_formula ? "\"'" : "\"") + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
}

}  // namespace weir
