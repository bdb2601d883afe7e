#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/protocol.h"
#include "core/units.h"
#include "protocols/json_walk.h"

namespace weir {

// The numbers of a `usage` object, under whichever names a provider has for them.
class UsageCounts {
 public:
  enum Count : std::uint8_t {
    kInput,
    kOutput,
    kTotal,
    kCached,
    kWritten,
    kWrittenForMinutes,
    kWrittenForHour,
    kAudioInput,
    kAudioOutput,
    kReasoning,
    kSearches,
    kCounts,
  };

  void read(FieldName name, ondemand::value& value);
  // For cumulative reports: the counts that `later` gives replace these.
  void overwrite_with(const UsageCounts& later);
  // Empty if a count is absurd, or input or output cannot be told.
  [[nodiscard]] std::optional<TokenUsage> usage(Protocol protocol) const;

 private:
  void read_count_into(Count count, ondemand::value& value);
  [[nodiscard]] std::int64_t operator[](Count count) const { return counts_[count].value_or(0); }
  [[nodiscard]] bool has(Count count) const { return counts_[count].has_value(); }

  std::array<std::optional<std::int64_t>, kCounts> counts_;
};

// A `usage` object.
struct UsageReport {
  struct Iteration {
    std::string type;
    std::string model;
    UsageCounts counts;
  };

  UsageCounts counts;
  // The rest is Anthropic's.
  std::vector<Iteration> iterations;
  std::string_view service_tier;
  std::string_view speed;
  std::string_view inference_geo;

  // Empty if the value is null.
  static std::optional<UsageReport> read(ondemand::value& value);
};

}  // namespace weir
