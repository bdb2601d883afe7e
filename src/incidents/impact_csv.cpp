#include "incidents/impact_csv.h"

#include <fmt/format.h>

#include <array>
#include <charconv>

namespace weir::incidents {
namespace {

// Writes rows of the JSON reply, so that the two cannot differ.
class Sheet {
 public:
  // Without the mark, Excel reads UTF-8 as the local code page.
  explicit Sheet(std::vector<std::string_view> columns)
      : columns_{std::move(columns)},
        text_{fmt::format("\uFEFF{}\r\n", fmt::join(columns_, ","))} {}

  void add(const json::object& row) {
    std::string_view joint;
    for (const std::string_view column : columns_) {
      text_.append(std::exchange(joint, ","));
      if (const json::value* value = row.if_contains(column)) text_ += cell_of(*value);
    }
    text_ += "\r\n";
  }

  std::string take() { return std::move(text_); }

 private:
  static std::string cell_of(const json::value& value) {
    if (value.is_string()) return text_cell(std::string{value.get_string()});
    if (value.is_double()) return number_cell(value.get_double());
    return value.is_null() ? "" : json_text(value);
  }

  static std::string number_cell(double number) {
    std::array<char, 64> text{};
    return {text.data(),
            std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed).ptr};
  }

  // An id such as 007, 1e5 or 1-2 would become a number or a date.
  static std::string text_cell(const std::string& text) {
    const bool looks_like_number =
        !text.empty() && text.front() != '+' && text.front() != '-' &&
        text.find_first_of("0123456789") != std::string::npos &&
        text.find_first_not_of("0123456789.,eE+-/:% ") == std::string::npos;
    return csv_cell(looks_like_number ? "'" + text : text);
  }

  std::vector<std::string_view> columns_;
  std::string text_;
};

std::string groups_csv(std::vector<std::string_view> columns, const json::array& rows) {
  columns.insert(columns.end(),
                 {"plan", "owners", "requests", "failed", "refused", "tokens", "usd"});
  Sheet sheet{std::move(columns)};
  for (const json::value& row : rows) sheet.add(row.as_object());
  return sheet.take();
}

}  // namespace

std::string owners_csv(const Impact& impact, bool only_given_nothing) {
  Sheet sheet{{"scope", "id", "plan", "requests", "failed", "refused", "tokens", "usd",
               "baseline_requests", "baseline_tokens", "baseline_usd", "times_baseline", "strategy",
               "summary", "nothing", "applied"}};
  impact.for_each_row(impact.owners(only_given_nothing), [&](json::object row) {
    if (const json::value baseline = row["baseline"]; baseline.is_object()) {
      for (const auto& [name, value] : baseline.get_object()) {
        row[fmt::format("baseline_{}", std::string_view{name})] = value;
      }
    }
    sheet.add(row);
  });
  return sheet.take();
}

std::string plans_csv(const Impact& impact) { return groups_csv({}, impact.by_plan()); }

std::string hours_csv(const Impact& impact) { return groups_csv({"hour"}, impact.by_hour()); }

}  // namespace weir::incidents
