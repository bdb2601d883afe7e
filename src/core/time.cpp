#include "core/time.h"

#include <absl/time/time.h>
#include <fmt/format.h>

namespace weir {

std::string format_time(Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ",
                          absl::FromUnixMicros(time.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

std::optional<Time> parse_time(std::string_view text) {
  for (const char* format : {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S",
                             "%Y-%m-%d %H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d"}) {
    absl::Time parsed;
    if (!absl::ParseTime(format, std::string{text}, &parsed, nullptr)) continue;
    const Time time{Micros{absl::ToUnixMicros(parsed)}};
    if (time >= kEpoch && time < kNever) return time;
  }
  return std::nullopt;
}

std::string format_wait(Micros wait) {
  using std::chrono::ceil;
  const auto millis = ceil<std::chrono::milliseconds>(std::max(wait, Micros{0})).count();
  if (millis == 0) return "0s";
  if (millis < 1000) return std::to_string(millis) + "ms";
  const auto seconds = ceil<std::chrono::seconds>(wait).count();
  if (seconds < 60) return std::to_string(seconds) + "s";
  if (seconds < 3600) return fmt::format("{}m{}s", seconds / 60, seconds % 60);
  return fmt::format("{}h{}m{}s", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace weir
