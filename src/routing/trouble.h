#pragma once

#include <cstdint>
#include <string_view>

namespace weir {

// What went wrong with an attempt, as far as it decides where the call may go next.
enum class Trouble : std::uint8_t {
  none,  // Or nothing that another attempt could mend.
  throttled,
  failed,
  account,  // The gateway's own key or balance, which only another deployment can mend.
  context_window,
  content_policy,
};

// From a provider's error response.
Trouble trouble_of(int status, std::string_view body);

}  // namespace weir
