#include "http/url.h"

#include <absl/strings/str_split.h>

#include <boost/url/pct_string_view.hpp>

namespace weir::http {
namespace {

Result<std::string> decode(absl::string_view text, bool plus_is_space) {
  const auto checked = boost::urls::make_pct_string_view({text.data(), text.size()});
  if (!checked) {
    return Error{Cause::invalid_request, "The URL has a \"%\" that two hex digits do not follow."};
  }
  boost::urls::encoding_opts options;
  options.space_as_plus = plus_is_space;
  return checked->decode(options);
}

}  // namespace

Result<std::string> percent_decode(std::string_view segment) {
  return decode({segment.data(), segment.size()}, false);
}

// Boost.URL's own query parser refuses characters that browsers and curl send as they are.
Result<std::vector<QueryParam>> parse_query(std::string_view query) {
  std::vector<QueryParam> params;
  for (const absl::string_view pair :
       absl::StrSplit(absl::string_view{query.data(), query.size()}, '&', absl::SkipEmpty{})) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(pair, absl::MaxSplits('=', 1));
    auto name = decode(parts.first, true);
    if (!name) return name.error();
    auto value = decode(parts.second, true);
    if (!value) return value.error();
    params.push_back({std::move(*name), std::move(*value)});
  }
  return params;
}

}  // namespace weir::http
