#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

#include "core/result.h"

namespace weir::tables {

// Turns a file's bytes into UTF-8, by its byte-order mark. With no mark they pass unchanged.
class TextDecoder {
 public:
  TextDecoder() = default;
  TextDecoder(const TextDecoder&) = delete;
  TextDecoder& operator=(const TextDecoder&) = delete;
  ~TextDecoder();

  // The text lasts until the next call.
  Result<std::string_view> decode(std::string_view bytes);

 private:
  Result<std::string_view> from_utf16(std::string_view bytes);

  bool has_begun_ = false;
  iconv_t utf16_ = nullptr;
  std::string undecoded_;
  std::string text_;
};

}  // namespace weir::tables
