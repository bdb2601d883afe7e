#include "cli/command.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

namespace weir::cli {

std::string Option::name() const {
  const std::string last = spelling.substr(spelling.rfind(',') + 1);
  return last.substr(last.find_first_not_of('-'));
}

std::string Arguments::text(std::string_view name) const {
  const std::vector<std::string> given = list(name);
  return given.empty() ? "" : given.back();
}

std::vector<std::string> Arguments::list(std::string_view name) const {
  const auto found = values.find(name);
  return found == values.end() ? std::vector<std::string>{} : found->second;
}

std::int64_t Arguments::integer(std::string_view name, std::int64_t least,
                                std::int64_t most) const {
  std::int64_t number = 0;
  if (absl::SimpleAtoi(text(name), &number) && number >= least && number <= most) return number;
  throw Failure{Exit::bad_usage,
                fmt::format("--{} must be a whole number from {} to {}", name, least, most)};
}

}  // namespace weir::cli
