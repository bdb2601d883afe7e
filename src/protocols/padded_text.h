#pragma once

#include <absl/container/fixed_array.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "http/message.h"

namespace weir {

// Texts joined and followed by the padding that JsonReader needs. Short ones stay on the stack.
class PaddedText {
 public:
  explicit PaddedText(std::initializer_list<std::string_view> parts)
      : bytes_(size_of(parts) + http::kBodyPadding) {
    char* end = bytes_.data();
    for (const std::string_view part : parts) end = std::ranges::copy(part, end).out;
    std::fill_n(end, http::kBodyPadding, ' ');
  }

  [[nodiscard]] std::string_view view() const {
    return {bytes_.data(), bytes_.size() - http::kBodyPadding};
  }

 private:
  static constexpr std::size_t kStackBytes = 2048;

  static std::size_t size_of(std::initializer_list<std::string_view> parts) {
    std::size_t size = 0;
    for (const std::string_view part : parts) size += part.size();
    return size;
  }

  absl::FixedArray<char, kStackBytes> bytes_;
};

}  // namespace weir
