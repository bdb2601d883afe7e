#include "core/text.h"

#include <absl/strings/escaping.h>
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

}  // namespace weir
