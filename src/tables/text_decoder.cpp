#include "tables/text_decoder.h"

#include <bit>
#include <cerrno>
#include <cstdint>
#include <utility>

namespace weir::tables {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

Error unreadable(std::string_view kind) {
  return {Cause::invalid_request,
          "The file is " + std::string{kind} + ". Send it as CSV or JSON Lines in UTF-8.", "file"};
}

}  // namespace

TextDecoder::~TextDecoder() {
  if (utf16_ != nullptr) iconv_close(utf16_);
}

Result<std::string_view> TextDecoder::decode(std::string_view bytes) {
  if (has_begun_) return utf16_ == nullptr ? bytes : from_utf16(bytes);
  undecoded_ += bytes;
  if (undecoded_.size() < kUtf8Mark.size()) return std::string_view{};
  has_begun_ = true;
  if (undecoded_.starts_with("\x1F\x8B")) return unreadable("compressed with gzip");
  if (undecoded_.starts_with("PK\x03")) return unreadable("a workbook or a zip archive");
  if (undecoded_.starts_with("\xFF\xFE") || undecoded_.starts_with("\xFE\xFF")) {
    iconv_t opened = iconv_open("UTF-8", "UTF-16");
    if (std::bit_cast<std::intptr_t>(opened) == -1) return unreadable("UTF-16");
    utf16_ = opened;
    return from_utf16({});
  }
  return std::string_view{undecoded_}.substr(undecoded_.starts_with(kUtf8Mark) ? kUtf8Mark.size()
                                                                               : 0);
}

Result<std::string_view> TextDecoder::from_utf16(std::string_view bytes) {
  undecoded_ += bytes;
  text_.resize(2 * undecoded_.size());
  char* from = undecoded_.data();
  char* to = text_.data();
  std::size_t unread = undecoded_.size();
  std::size_t room = text_.size();
  if (std::cmp_equal(iconv(utf16_, &from, &unread, &to, &room), SIZE_MAX) && errno != EINVAL) {
    return unreadable("not valid UTF-16");
  }
  undecoded_.erase(0, undecoded_.size() - unread);
  return std::string_view{text_.data(), text_.size() - room};
}

}  // namespace weir::tables
