#include "core/log.h"

#include <absl/strings/ascii.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>

namespace weir::log {

void write(Level level, std::string_view message) {
  static const auto logger = [] {
    auto made = spdlog::stderr_logger_mt("weir");
    made->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  constexpr std::array kLevels{spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  std::string line{message};
  std::ranges::replace_if(line, absl::ascii_iscntrl, ' ');
  logger->log(kLevels.at(static_cast<std::size_t>(level)), line);
}

}  // namespace weir::log
