#include "cli/display.h"

#include <fmt/core.h>

#include <cmath>

#include "core/units.h"

namespace weir::cli {

Option json_option() { return {"--json", "Print JSON, for scripts", Option::Kind::flag}; }

// What printable() spells out, it spells as JSON does.
bool print_json(const Arguments& given, const json::value& value) {
  if (given.has("json")) say(json_text(value));
  return given.has("json");
}

const json::value& at(const json::value& object, std::string_view name) {
  static const json::value kNull;
  const json::value* found = object.is_object() ? object.get_object().if_contains(name) : nullptr;
  return found != nullptr ? *found : kNull;
}

const json::array& items(const json::value& array) {
  static const json::array kNone;
  return array.is_array() ? array.get_array() : kNone;
}

double number_of(const json::value& value) {
  return value.is_number() ? value.to_number<double>() : 0;
}

std::string shown(const json::value& value) {
  if (is_blank(value)) return "-";
  if (value.is_string()) return std::string{value.get_string()};
  if (value.is_bool()) return value.get_bool() ? "yes" : "no";
  if (value.is_array()) {
    std::string joined;
    for (const json::value& item : items(value))
      joined += (joined.empty() ? "" : ", ") + shown(item);
    return joined;
  }
  const double number = number_of(value);
  const bool is_whole = std::trunc(number) == number && std::abs(number) <= kAmountMax;
  return value.is_number() && is_whole ? with_commas(std::llround(number)) : json_text(value);
}

std::string shown(const json::value& object, std::string_view name) {
  return shown(at(object, name));
}

// To the cent from $100, and below that with the digits that a small charge needs.
std::string shown_dollars(const json::value& value) {
  if (!value.is_number()) return "-";
  const double size = std::abs(number_of(value));
  const std::string digits = fmt::format("{:.{}f}", size, size >= 100 ? 2 : (size >= 1 ? 4 : 9));
  const std::size_t point = digits.find('.');
  const std::size_t end = std::max(digits.find_last_not_of('0') + 1, point + 3);
  return fmt::format("{}${}{}", number_of(value) < 0 ? "-" : "", with_commas(std::stoll(digits)),
                     digits.substr(point, end - point));
}

std::string shown_amount(const json::value& value, std::string_view unit) {
  return unit == "usd" ? shown_dollars(value) : shown(value);
}

std::string shown_time(const json::value& value, const char* format, absl::TimeZone zone) {
  const std::optional<Time> time = parse_time(shown(value));
  if (!time) return shown(value);
  return absl::FormatTime(format, absl::FromUnixMicros(time->time_since_epoch().count()), zone);
}

}  // namespace weir::cli
