#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

// Lines on standard error: JSON, or plain text on a terminal. Never pass a prompt, a completion or
// a key.
namespace weir::log {

enum class Level : std::uint8_t { info, warning, error };

// Left out if its text is empty.
struct Field {
  std::string_view name;
  std::variant<std::string_view, std::int64_t> value;
};

// Control characters are escaped, so that a caller's text cannot forge a line.
void write(Level level, std::string_view message, std::span<const Field> fields = {});

// False if writing would have to wait for whoever reads the log.
bool has_room();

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
