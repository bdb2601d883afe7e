#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "http/message.h"

namespace weir {

// A copy of some texts, joined, with the padding that parsing needs. A move keeps views valid.
class PaddedText {
 public:
  explicit PaddedText(std::initializer_list<std::string_view> parts) {
    std::size_t size = http::kBodyPadding;
    for (const std::string_view part : parts) size += part.size();
    padded_.reserve(size);
    for (const std::string_view part : parts) padded_ += part;
    padded_.append(http::kBodyPadding, ' ');
  }

  [[nodiscard]] std::string_view view() const {
    return {padded_.data(), padded_.size() - http::kBodyPadding};
  }

 private:
  std::string padded_;
};

}  // namespace weir
