#include "routing/limit_report.h"

#include <absl/strings/numbers.h>
#include <absl/time/time.h>

#include "routing/moment.h"

namespace weir {
namespace {

constexpr std::array<std::string_view, kReportedUnits.size()> kUnitWords{
    "requests", "tokens", "input-tokens", "output-tokens"};

std::optional<double> read_number(std::string_view text) {
  double number = 0;
  if (!absl::SimpleAtod({text.data(), text.size()}, &number)) return std::nullopt;
  if (number >= 0 && number <= kAmountMax) return number;
  return std::nullopt;
}

// Seconds, a duration such as 1m26.4s, or a date in RFC 3339 or HTTP's form.
std::optional<Micros> read_wait(std::string_view text, Time now) {
  if (const auto seconds = read_number(text)) return from_seconds(*seconds);
  const absl::string_view view{text.data(), text.size()};
  if (absl::Duration wait; absl::ParseDuration(view, &wait)) {
    return from_seconds(absl::ToDoubleSeconds(wait));
  }
  if (const auto time = parse_time(text)) return http::bounded(*time - now);
  if (absl::Time time; absl::ParseTime("%a, %d %b %Y %H:%M:%S GMT", view, &time, nullptr)) {
    return http::bounded(Time{Micros{absl::ToUnixMicros(time)}} - now);
  }
  return std::nullopt;
}

void read_level(LimitReport& report, std::string_view unit, std::string_view field,
                std::string_view value, Time now) {
  const auto* word = std::ranges::find(kUnitWords, unit);
  if (word == kUnitWords.end()) return;
  LimitReport::Level& level = report.levels.at(word - kUnitWords.begin());
  if (field == "reset") {
    level.until_full = read_wait(value, now).value_or(Micros{0});
  } else if (const auto number = read_number(value)) {
    if (field == "limit") level.limit = static_cast<std::int64_t>(*number);
    if (field == "remaining") level.remaining = static_cast<std::int64_t>(*number);
  }
}

bool strip(std::string_view& name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return false;
  name.remove_prefix(prefix.size());
  return true;
}

}  // namespace

LimitReport read_limit_report(const http::Headers& headers, Time now) {
  LimitReport report;
  for (auto [name, value] : headers.all) {
    if (strip(name, "x-ratelimit-")) {
      const std::size_t dash = name.find('-');
      read_level(report, name.substr(dash + 1), name.substr(0, dash), value, now);
    } else if (strip(name, "anthropic-ratelimit-")) {
      const std::size_t dash = name.rfind('-');
      read_level(report, name.substr(0, dash), name.substr(dash + 1), value, now);
    } else if (name == "retry-after-ms") {
      if (const auto millis = read_number(value)) report.retry_after = from_seconds(*millis / 1000);
    } else if (name == "retry-after" && !report.retry_after) {
      report.retry_after = read_wait(value, now);
    }
  }
  return report;
}

}  // namespace weir
