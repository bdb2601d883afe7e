#include "protocols/presented_key.h"

#include <absl/strings/match.h>

#include <algorithm>

namespace weir {

std::string_view presented_key(const http::Headers& headers) {
  constexpr std::string_view kScheme = "bearer ";
  for (const std::string_view name : {"x-litellm-api-key", "authorization", "x-api-key", "api-key",
                                      "x-goog-api-key", "ocp-apim-subscription-key"}) {
    std::string_view key = headers[name];
    if (absl::StartsWithIgnoreCase({key.data(), key.size()}, {kScheme.data(), kScheme.size()})) {
      key.remove_prefix(std::min(key.size(), key.find_first_not_of(' ', kScheme.size())));
    }
    if (!key.empty()) return key;
  }
  return {};
}

}  // namespace weir
