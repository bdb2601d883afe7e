#include "http/response_head.h"

#include <absl/time/time.h>
#include <fmt/compile.h>

#include <ctime>
#include <string>

#include "http/parser.h"

namespace weir::http {
namespace {

constexpr std::size_t kOwnLinesBytesMax = 128;

std::string_view date_line() {
  thread_local std::time_t formatted_at = 0;
  thread_local std::string line;
  if (const std::time_t now = std::time(nullptr); now != formatted_at) {
    formatted_at = now;
    line = absl::FormatTime("date: %a, %d %b %Y %H:%M:%S GMT\r\n", absl::FromTimeT(now),
                            absl::UTCTimeZone());
  }
  return line;
}

}  // namespace

std::string_view write_response_head(Buffer& buffer, int status,
                                     std::initializer_list<std::string_view> lines) {
  std::size_t size = kOwnLinesBytesMax;
  for (const auto line : lines) size += line.size();
  buffer = Buffer{size};
  char* out = fmt::format_to(buffer.data(), FMT_COMPILE("HTTP/1.1 {} {}\r\n{}"), status,
                             reason_phrase(status), date_line());
  for (const auto line : lines) out += line.copy(out, line.size());
  *out++ = '\r';
  *out++ = '\n';
  return {buffer.data(), out};
}

}  // namespace weir::http
