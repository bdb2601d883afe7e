#pragma once

#include <array>
#include <optional>

#include "http/message.h"
#include "limits/limit.h"

namespace weir {

// The units in which providers report their limits.
inline constexpr std::array kReportedUnits{Unit::requests, Unit::tokens, Unit::input_tokens,
                                           Unit::output_tokens};

// What a provider's response says about its rate limits.
struct LimitReport {
  struct Level {
    std::int64_t limit = 0;
    std::int64_t remaining = -1;
    Micros until_full{0};

    [[nodiscard]] bool is_given() const { return limit > 0 && remaining >= 0; }
  };

  std::array<Level, kReportedUnits.size()> levels;
  std::optional<Micros> retry_after;
};

// Reads OpenAI's, Azure's and Anthropic's headers. A value that makes no sense is left out.
LimitReport read_limit_report(const http::Headers& headers, Time now);

}  // namespace weir
