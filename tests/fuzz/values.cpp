#include <absl/strings/ascii.h>

#include <cmath>

#include "core/json.h"
#include "core/request_id.h"
#include "core/text.h"
#include "core/units.h"
#include "fuzz.h"
#include "http/url.h"
#include "limits/calendar.h"
#include "tables/spellings.h"

namespace weir::fuzz {
namespace {

void check_period(std::string_view text) {
  const Result<Period> period = Period::parse(text);
  if (!period) return;
  require(Period::parse(period->text()).value() == *period);
  const Time time{std::chrono::minutes{choose(text, "time", 60'000'000)}};
  const Window window = Calendar{}.window(*period, time);
  require(window.start <= time && time < window.end && window.end <= kNever);
  if (period->kind == Period::Kind::total) return;
  require(period->length() > Micros{0} && Calendar{}.add(time, *period) > time);
}

void check_time(std::string_view text) {
  const std::optional<Time> time = parse_time(text);
  if (time) require(kEpoch <= time && time <= kNever && parse_time(format_time(*time)) == time);
}

void check_decimal(std::string_view text) {
  for (const int scale : {0, 9, 18}) {
    const std::optional<std::int64_t> count = parse_decimal(text, scale);
    if (!count) continue;
    require(count >= 0 && parse_decimal(format_decimal(*count, scale), scale) == count);
    const double exact = std::strtod(std::string{text}.c_str(), nullptr) * std::pow(10, scale);
    require(std::abs(static_cast<double>(*count) - exact) <= exact * 1e-12);
  }
}

void check_cell(std::string_view text, tables::Spelling spelling) {
  const Result<std::int64_t> count = tables::read_count(text, spelling);
  const Result<double> number = tables::read_number(text, spelling);
  const Result<Time> time = tables::read_time(text, spelling);
  require(!count || *count >= 0);
  require(!number || (std::isfinite(*number) && *number >= 0));
  require(!time || (kEpoch <= *time && *time <= kNever));
}

void check_json(std::string_view text) {
  const std::string utf8 = valid_utf8(text);
  require(parse_json(json_quote(utf8)).value().as_string() == utf8);
  const Result<json::value> value = parse_json(text);
  if (value) require(parse_json(json_text(*value)).has_value(), json_text(*value));
}

}  // namespace

// The input is one value: a duration, a time, an amount, an id, a query or a JSON text.
void fuzz_values(std::string_view input) {
  check_period(input);
  check_time(input);
  check_decimal(input);
  check_json(input);
  if (!input.empty()) {  // A row reads no empty cell.
    check_cell(input, {});
    check_cell(input, {tables::DateOrder::day_first, true});
  }
  if (const auto id = RequestId::parse(input)) {
    require(id->text() == absl::AsciiStrToLower(std::string{input}));
  }
  require(http::parse_query(input).has_value() == http::percent_decode(input).has_value());
}

}  // namespace weir::fuzz
