#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

// Lines on standard error. Never pass a prompt, a completion or a key.
namespace weir::log {

enum class Level : std::uint8_t { info, warning, error };

// Control characters are escaped, so that a caller's text cannot forge a line.
void write(Level level, std::string_view message);

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace weir::log
