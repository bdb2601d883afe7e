#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weir::http {

// This many readable bytes follow every whole body, so that simdjson can parse it in place.
inline constexpr std::size_t kBodyPadding = 64;

struct Header {
  std::string_view name;  // In lower case.
  std::string_view value;
};

// The headers of a received message.
struct Headers {
  std::vector<Header> all;

  // The first value under a lower-case name; empty if there is none.
  [[nodiscard]] std::string_view operator[](std::string_view name) const;
};

// Headers to send, already in wire form. Framing headers and Date are added for you.
class HeaderLines {
 public:
  // Control characters in the value become spaces, so that it cannot start another header.
  void add(std::string_view name, std::string_view value);
  void add(std::string_view name, std::int64_t value);
  void append(const HeaderLines& other) { text_ += other.text_; }
  [[nodiscard]] std::string_view text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace weir::http
