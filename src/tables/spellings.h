#pragma once

#include <cstdint>
#include <string_view>

#include "core/result.h"

// Numbers and times as programs and spreadsheets write them. A message reads on from the value.
namespace weir::tables {

enum class DateOrder : std::uint8_t { unknown, day_first, month_first };

struct Spelling {
  DateOrder date_order = DateOrder::unknown;
  bool may_have_decimal_comma = false;  // As where commas do not separate the cells.
};

// Whole and not negative: "1234", "1234.0", "1.234e3", "1,234", "1 234".
Result<std::int64_t> read_count(std::string_view text, Spelling spelling);
// Finite and not negative.
Result<double> read_number(std::string_view text, Spelling spelling);
// A date, with or without a time and an offset (default UTC), or a Unix time in seconds or in
// thousandths, millionths or billionths of them.
Result<Time> read_time(std::string_view text, Spelling spelling);
// Known only of a date that starts with a day and a month, and can be read in one order alone.
DateOrder order_shown_by(std::string_view date);
// "day_first" or "month_first". Any other name is unknown.
DateOrder date_order_named(std::string_view name);

}  // namespace weir::tables
