#include "config/report.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

namespace weir::config {

void Report::Messages::add(int line, std::string_view message) {
  constexpr std::size_t kMessagesMax = 200;
  overflowed = by_line.size() == kMessagesMax;
  if (overflowed) return;
  std::ranges::replace_if(by_line.emplace(line, message)->second, absl::ascii_iscntrl, ' ');
}

std::vector<std::string> Report::Messages::lines(std::string_view file) const {
  std::vector<std::string> lines;
  lines.reserve(by_line.size());
  for (const auto& [line, message] : by_line) {
    lines.push_back(line == 0 ? message : fmt::format("{}:{}: {}", file, line, message));
  }
  if (overflowed)
    lines.push_back(fmt::format("{}: only the first {} are listed", file, lines.size()));
  return lines;
}

}  // namespace weir::config
