#include "core/log.h"

#include <absl/strings/ascii.h>
#include <poll.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/text.h"

namespace weir::log {
namespace {

bool is_for_a_person() {
  static const bool is_terminal = ::isatty(STDERR_FILENO) == 1;
  return is_terminal;
}

spdlog::logger& the_logger() {
  static const auto logger = [] {
    auto made = spdlog::stderr_logger_mt("weir");
    made->set_pattern(is_for_a_person() ? "%Y-%m-%dT%H:%M:%S.%eZ %l %v"
                                        : R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})",
                      spdlog::pattern_time_type::utc);
    return made;
  }();
  return *logger;
}

void add_field(std::string& line, const Field& field) {
  const auto* text = std::get_if<std::string_view>(&field.value);
  if (text != nullptr && text->empty()) return;
  const std::string value = text != nullptr ? json_quote(valid_utf8(*text))
                                            : std::to_string(std::get<std::int64_t>(field.value));
  line += is_for_a_person() ? fmt::format(" {}={}", field.name, value)
                            : fmt::format(R"(,"{}":{})", field.name, value);
}

}  // namespace

void write(Level level, std::string_view message, std::span<const Field> fields) {
  constexpr std::array kLevels{spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  std::string line = valid_utf8(message);
  if (!is_for_a_person()) line = R"("message":)" + json_quote(line);
  for (const Field& field : fields) add_field(line, field);
  std::ranges::replace_if(line, absl::ascii_iscntrl, ' ');
  the_logger().log(kLevels.at(static_cast<std::size_t>(level)), line);
}

bool has_room() {
  pollfd output{.fd = STDERR_FILENO, .events = POLLOUT};
  return ::poll(&output, 1, 0) == 1;
}

}  // namespace weir::log
