#include "http/message.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace weir::http {
namespace {

// Enough for most messages, which then allocate once.
constexpr std::size_t kUsualBytes = 512;

bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f'; }

// Gives the copy of the value.
std::span<char> add_line(std::string& text, std::string_view name, std::string_view value) {
  const std::size_t start = text.size();
  if (start == 0) text.reserve(kUsualBytes);
  text.resize(start + name.size() + value.size() + 4);
  char* out = &text[start];
  out += name.copy(out, name.size());
  *out++ = ':';
  *out++ = ' ';
  const std::span copy{out, value.copy(out, value.size())};
  out += copy.size();
  *out++ = '\r';
  *out = '\n';
  return copy;
}

}  // namespace

std::string_view Headers::operator[](std::string_view name) const {
  const auto found = std::ranges::find(all, name, &Header::name);
  return found == all.end() ? std::string_view{} : found->value;
}

void HeaderLines::add(std::string_view name, std::string_view value) {
  const std::span<char> copy = add_line(text_, name, value);
  std::ranges::replace_if(copy, is_control, ' ');
}

void HeaderLines::add(std::string_view name, std::int64_t value) {
  const fmt::format_int digits{value};
  add_line(text_, name, {digits.data(), digits.size()});
}

}  // namespace weir::http
