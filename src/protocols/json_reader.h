#pragma once

#include <simdjson.h>

#include <memory>
#include <optional>
#include <string_view>

// simdjson as the protocols use it. Include it from .cpp files only: it is slow to compile.
namespace weir {

namespace ondemand = simdjson::ondemand;

// Reads one JSON object in place. Its members throw simdjson_error. One at a time on a thread.
class JsonReader {
 public:
  // http::kBodyPadding readable bytes must follow the text.
  explicit JsonReader(std::string_view text);

  ondemand::object object() { return document_.get_object(); }
  ondemand::value container() { return document_.get_value(); }  // An object or an array.
  // Whether nothing follows the object, once that has been read through.
  bool at_end() { return document_.current_location().error() != simdjson::SUCCESS; }

 private:
  std::unique_ptr<ondemand::parser> own_parser_;
  ondemand::document document_;
};

// A whole number from 0 to `max`, also when written as 100.0 or 1e2.
std::optional<std::int64_t> read_count(ondemand::value value, std::int64_t max);
// Empty if it is not a string.
std::string_view read_text(ondemand::value value);

}  // namespace weir
