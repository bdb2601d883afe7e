#include "routing/trouble.h"

#include <algorithm>
#include <initializer_list>

namespace weir {

Trouble trouble_of(int status, std::string_view body) {
  const auto mentions = [body](std::initializer_list<std::string_view> phrases) {
    return std::ranges::any_of(
        phrases, [body](auto phrase) { return body.find(phrase) != std::string_view::npos; });
  };
  if ((status >= 401 && status <= 403) || status == 407) return Trouble::account;
  if (status == 429) {
    return mentions({"insufficient_quota", "enforced_spend_limit_reached"}) ? Trouble::account
                                                                            : Trouble::throttled;
  }
  if (status < 400 || status == 408 || status >= 500) return Trouble::failed;
  if (mentions({R"("Your credit balance is too low)"})) return Trouble::account;
  if (mentions({"context_length_exceeded", "maximum context length", "prompt is too long"})) {
    return Trouble::context_window;
  }
  return mentions({"content_policy_violation", "content_filter"}) ? Trouble::content_policy
                                                                  : Trouble::none;
}

}  // namespace weir
