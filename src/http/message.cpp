#include "http/message.h"

#include <fmt/format.h>

#include <algorithm>

namespace weir::http {
namespace {

// Enough for most messages, which then allocate once.
constexpr std::size_t kUsualBytes = 512;

char without_control(char c) {
  return static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? ' ' : c;
}

}  // namespace

std::string_view Headers::operator[](std::string_view name) const {
  const auto found = std::ranges::find(all, name, &Header::name);
  return found == all.end() ? std::string_view{} : found->value;
}

void HeaderLines::add(std::string_view name, std::string_view value) {
  const std::size_t start = text_.size();
  if (start == 0) text_.reserve(kUsualBytes);
  text_.resize(start + name.size() + value.size() + 4);
  char* out = std::ranges::copy(name, &text_[start]).out;
  *out++ = ':';
  *out++ = ' ';
  out = std::ranges::transform(value, out, without_control).out;
  *out++ = '\r';
  *out = '\n';
}

void HeaderLines::add(std::string_view name, std::int64_t value) {
  const fmt::format_int digits{value};
  add(name, {digits.data(), digits.size()});
}

}  // namespace weir::http
