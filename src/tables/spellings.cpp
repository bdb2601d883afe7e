#include "tables/spellings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

#include "core/units.h"

namespace weir::tables {
namespace {

constexpr std::size_t kGroupDigits = 3;

Error misspelt(std::string problem) { return {Cause::invalid_request, std::move(problem)}; }

// Drops the marks from "1,234,567". Any other use of the mark leaves the text as it is.
bool ungroup(std::string& text, char mark) {
  const std::size_t first = text.find(mark);
  if (first == 0 || first > kGroupDigits || text.front() == '0') return false;
  std::size_t end = first;
  for (; end < text.size() && text[end] == mark; end += kGroupDigits + 1) {
    if (std::min(text.find_first_not_of("0123456789", end + 1), text.size()) !=
        end + kGroupDigits + 1) {
      return false;
    }
  }
  if (text.find(mark, end) != std::string::npos) return false;
  std::erase(text, mark);
  return true;
}

// Whether its one mark could equally be a decimal mark or a mark between thousands.
bool has_doubtful_mark(std::string text, Spelling spelling) {
  const std::size_t size = text.size();
  return spelling.may_have_decimal_comma && size <= 2 * kGroupDigits + 1 &&
         (ungroup(text, '.') || ungroup(text, ','));
}

// With no marks between thousands, and a point as the decimal mark.
std::string plain_number(std::string_view written, Spelling spelling) {
  std::string text =
      absl::StrReplaceAll(std::string{written}, {{"\u00a0", " "}, {"\u202f", " "}, {"'", " "}});
  ungroup(text, ' ');
  const bool has_decimal_point = ungroup(text, ',');
  if (spelling.may_have_decimal_comma && !has_decimal_point) {
    if (text.find_first_of("eE") == std::string::npos) ungroup(text, '.');
    std::ranges::replace(text, ',', '.');
  }
  return text;
}

Error doubtful_mark() {
  return misspelt(
      "is ambiguous: its mark may set off thousands or decimals. Save the numbers without marks "
      "between thousands, or the file with commas between cells");
}

Result<Time> read_unix_time(double number) {
  // From 1973 on, the sizes of the four units do not overlap.
  constexpr double kSecondsLeast = 1e8;
  constexpr double kSecondsMost = 9e9;
  for (const double per_second : {1.0, 1e3, 1e6, 1e9}) {
    if (number >= kSecondsLeast * per_second && number < kSecondsMost * per_second) {
      return Time{Micros{std::llround(number * (1e6 / per_second))}};
    }
  }
  return misspelt(
      "is not a Unix time. If it is a spreadsheet's day number, format the column as "
      "YYYY-MM-DD hh:mm:ss");
}

// Those on either side of the first mark, or 0.
std::pair<int, int> leading_numbers(std::string_view date) {
  std::pair<int, int> numbers;
  const char* end = date.data() + date.size();
  const char* mark = std::from_chars(date.data(), end, numbers.first).ptr;
  if (mark != end) std::from_chars(mark + 1, end, numbers.second);
  return numbers;
}

// The format of the date that the text starts with.
Result<std::string> date_format(const std::string& text, DateOrder order) {
  const std::size_t end = text.find_first_not_of("0123456789");
  if (end == 0) return "%b %d, %Y";
  if (end == std::string::npos || end + 1 == text.size()) return "";
  const std::string mark{text[end]};
  if (end == 4) return "%Y" + mark + "%m" + mark + "%d";
  if (absl::ascii_isalpha(text[end + 1])) return "%d" + mark + "%b" + mark + "%E4Y";
  if (order == DateOrder::unknown) order = order_shown_by(text);
  if (order == DateOrder::unknown) {
    const auto [first, second] = leading_numbers(text);
    if (mark != "." && first != second) {
      return misspelt(
          "is ambiguous: the day or the month may come first. Write dates as YYYY-MM-DD, or give "
          "date_order as day_first or month_first");
    }
    order = DateOrder::day_first;
  }
  return (order == DateOrder::day_first ? "%d" + mark + "%m" : "%m" + mark + "%d") + mark + "%E4Y";
}

}  // namespace

Result<std::int64_t> read_count(std::string_view text, Spelling spelling) {
  std::int64_t count = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (failure == std::errc{} && end == text.data() + text.size() && count >= 0) return count;
  // Any other three decimals would not be whole.
  if (text.ends_with("000") && has_doubtful_mark(std::string{text}, spelling)) {
    return doubtful_mark();
  }
  if (const auto whole = parse_decimal(plain_number(text, spelling), 0)) return *whole;
  return misspelt("is not a whole number of 0 or more, in the digits 0 to 9");
}

Result<double> read_number(std::string_view text, Spelling spelling) {
  if (has_doubtful_mark(std::string{text}, spelling)) return doubtful_mark();
  double number = 0;
  if (absl::SimpleAtod(plain_number(text, spelling), &number) && std::isfinite(number) &&
      number >= 0) {
    return number;
  }
  return misspelt("is not a number of 0 or more");
}

DateOrder order_shown_by(std::string_view date) {
  constexpr int kMonths = 12;
  constexpr int kDays = 31;
  const auto [first, second] = leading_numbers(date);
  const auto [low, high] = std::minmax(first, second);
  if (low < 1 || low > kMonths || high <= kMonths || high > kDays) return DateOrder::unknown;
  return first > kMonths ? DateOrder::day_first : DateOrder::month_first;
}

DateOrder date_order_named(std::string_view name) {
  if (name == "day_first") return DateOrder::day_first;
  return name == "month_first" ? DateOrder::month_first : DateOrder::unknown;
}

Result<Time> read_time(std::string_view text, Spelling spelling) {
  if (text.find(':') == std::string_view::npos) {
    if (const Result<double> number = read_number(text, spelling)) return read_unix_time(*number);
  }
  std::string written{text};
  if (written.ends_with(" UTC") || written.ends_with(" GMT")) written.resize(written.size() - 4);
  const std::size_t comma = written.rfind(',');  // Before the milliseconds, in Python's logs.
  if (comma != std::string::npos && comma > written.rfind(':')) written[comma] = '.';

  const Result<std::string> date = date_format(written, spelling.date_order);
  if (!date) return date.error();
  for (const char* clock :
       {"%ET%H:%M:%E*S%Ez", " %H:%M:%E*S", " %H:%M:%E*S %Ez", "%ET%H:%M:%E*S", "", " %H:%M",
        " %H:%M %Ez", "%ET%H:%M", "%ET%H:%M%Ez", " %I:%M:%S %p", " %I:%M %p"}) {
    absl::Time parsed;
    if (!absl::ParseTime(*date + clock, written, &parsed, nullptr)) continue;
    const Time time{Micros{absl::ToUnixMicros(parsed)}};
    if (time >= kEpoch && time < kNever) return time;
  }
  return misspelt("is not a time such as 2027-01-02T10:00:00Z");
}

}  // namespace weir::tables
