#include "tables/row.h"

#include <fmt/core.h>

#include "core/text.h"

namespace weir::tables {

Error line_error(std::int64_t line, std::string_view problem) {
  return {Cause::invalid_request, fmt::format("Line {}: {}.", line, problem), "file"};
}

std::string_view trimmed(std::string_view text) {
  const auto is_padding = [](char byte) { return byte == ' ' || byte == '\t' || byte == '\0'; };
  while (!text.empty() && is_padding(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_padding(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view Row::text(std::size_t column) {
  if (!has(column) && layouts_[layout_].columns[column].required) fail(column, "is empty");
  return cells_[column];
}

template <typename T>
std::optional<T> Row::read(std::size_t column, Result<T> (*reader)(std::string_view, Spelling)) {
  if (text(column).empty()) return std::nullopt;
  const Result<T> value = reader(cells_[column], spelling_);
  if (value) return *value;
  fail(column, value.error().message);
  return std::nullopt;
}

std::optional<std::int64_t> Row::count(std::size_t column, std::int64_t most) {
  const std::optional<std::int64_t> value = read(column, read_count);
  if (value <= most) return value;
  fail(column, fmt::format("is more than {}", most));
  return std::nullopt;
}

std::optional<double> Row::number(std::size_t column) { return read(column, read_number); }

std::optional<Time> Row::time(std::size_t column) {
  if (spelling_.date_order == DateOrder::unknown)
    spelling_.date_order = order_shown_by(cells_[column]);
  return read(column, read_time);
}

void Row::fail(std::size_t column, std::string_view problem) {
  constexpr std::size_t kShownBytesMax = 60;
  if (!verdict_) return;
  std::string subject{layouts_[layout_].columns[column].names.front()};
  if (has(column))
    subject += " " + json_quote(valid_utf8(cells_[column].substr(0, kShownBytesMax)));
  verdict_ = line_error(line_, fmt::format("{} {}", subject, problem));
}

}  // namespace weir::tables
