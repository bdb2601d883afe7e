#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/result.h"

namespace weir::http {

struct QueryParam {
  std::string name;
  std::string value;

  bool operator==(const QueryParam&) const = default;
};

// Both fail with invalid_request on a "%" that two hex digits do not follow. What they give may be
// any bytes, not only UTF-8.

// Decodes a path segment, where "+" is itself.
Result<std::string> percent_decode(std::string_view segment);

// The pairs of a query without its "?", decoded and in order. "+" is a space.
Result<std::vector<QueryParam>> parse_query(std::string_view query);

}  // namespace weir::http
