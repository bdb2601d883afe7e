#include "tables/reader.h"

#include <algorithm>

namespace weir::tables {
namespace {

Error json_array(std::int64_t line) {
  return line_error(line, "this is one JSON array. Write one object a line, as `jq -c '.[]'` does");
}

}  // namespace

bool is_filler(std::string_view line) {
  line = trimmed(line);
  return line.empty() || line.starts_with("```") || line.starts_with("//") ||
         line.starts_with("# ") || line == "\x1A";
}

Result<> Reader::feed(std::string_view bytes) {
  const Result<std::string_view> decoded = decoder_.decode(bytes);
  if (!decoded) return decoded.error();
  for (std::string_view text = *decoded; !text.empty();) {
    if (std::exchange(after_return_, false) && text.front() == '\n') {
      text.remove_prefix(1);
      continue;
    }
    const auto* end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
    unfinished_.append(text.begin(), end);
    if (unfinished_.size() > kRowBytesMax) {
      if (unfinished_.starts_with('[')) return json_array(line_ + 1);
      return line_error(line_ + 1, "the line is longer than 16 MB");
    }
    if (end == text.end()) break;
    after_return_ = *end == '\r';
    text = {end + 1, text.end()};
    if (Result<> taken = take(unfinished_); !taken) return taken;
    unfinished_.clear();
  }
  return {};
}

Result<> Reader::take(std::string_view line) {
  ++line_;
  if (!format_) {
    if (is_filler(line)) return {};
    const std::string_view start = trimmed(line);
    if (start == "[" || start.starts_with("[{")) return json_array(line_);
    format_ =
        (start.front() == '{' ? json_lines_format : csv_format)(layouts_, date_order_, visit_);
  }
  return format_->take(line, line_);
}

Result<std::size_t> Reader::finish() {
  if (!unfinished_.empty()) {
    if (const Result<> taken = take(unfinished_); !taken) return taken.error();
  }
  if (!format_) return Error{Cause::invalid_request, "The file is empty.", "file"};
  if (const Result<> finished = format_->finish(); !finished) return finished.error();
  return format_->layout();
}

}  // namespace weir::tables
