#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/time.h"

namespace weir {

// Names one call, in x-request-id and in the ledger. It holds the admission time, which is how the
// ledger finds it without an index.
struct RequestId {
  Time time;
  std::uint64_t random = 0;

  static RequestId make(Time time);
  static std::optional<RequestId> parse(std::string_view text);
  [[nodiscard]] std::string text() const;  // "req_" and 30 hex digits.
};

// Quick and not secret: for ids and jitter.
std::uint64_t random_number();

}  // namespace weir
