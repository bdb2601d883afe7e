#include "protocols/media.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>
#include <charconv>

namespace weir {
namespace {

constexpr auto kNowhere = std::string_view::npos;

constexpr std::int64_t kSideMax = 65'535;
constexpr int kJpegSegmentsMax = 512;

constexpr std::int64_t kPagesMax = 3'000;
// For a file that does not show its pages. A guess that is too high would refuse a call that fits.
constexpr std::int64_t kBytesPerGuessedPage = 50'000;
constexpr std::int64_t kGuessedPagesMax = 40;

// 32 kbit/s, which is low for compressed speech, so that its length errs high.
constexpr std::int64_t kAudioBytesPerSecondMin = 4'000;
constexpr std::int64_t kAudioBytesPerSecondMax = 384'000;
constexpr std::int64_t kUnseenAudioMillis = 60'000;

// Bytes past the end read as zero.
std::int64_t byte_at(std::string_view bytes, std::size_t at) {
  return at < bytes.size() ? static_cast<unsigned char>(bytes[at]) : 0;
}

std::int64_t big_endian(std::string_view bytes, std::size_t at, std::size_t size) {
  std::int64_t number = 0;
  for (std::size_t i = 0; i < size; ++i) number = number << 8 | byte_at(bytes, at + i);
  return number;
}

std::int64_t little_endian(std::string_view bytes, std::size_t at, std::size_t size) {
  std::int64_t number = 0;
  for (std::size_t i = size; i > 0; --i) number = number << 8 | byte_at(bytes, at + i - 1);
  return number;
}

bool has_at(std::string_view bytes, std::size_t at, std::string_view mark) {
  return at <= bytes.size() && bytes.substr(at).starts_with(mark);
}

struct Sides {
  std::int64_t width = 0;
  std::int64_t height = 0;
};

Sides jpeg_sides(const InlineData& data) {
  std::size_t at = 2;
  for (int segment = 0; segment < kJpegSegmentsMax; ++segment) {
    const std::string head = data.bytes(at, 9);
    if (head.size() < 9 || byte_at(head, 0) != 0xFF) break;
    const std::int64_t marker = byte_at(head, 1);
    const bool starts_frame =
        (marker & 0xF0) == 0xC0 && marker != 0xC4 && marker != 0xC8 && marker != 0xCC;
    if (starts_frame) return {big_endian(head, 7, 2), big_endian(head, 5, 2)};
    at += marker == 0xFF ? 1 : 2 + big_endian(head, 2, 2);
  }
  return {};
}

Sides webp_sides(std::string_view head) {
  constexpr std::int64_t k14Bits = 0x3FFF;
  if (has_at(head, 12, "VP8X")) {
    return {little_endian(head, 24, 3) + 1, little_endian(head, 27, 3) + 1};
  }
  if (has_at(head, 12, "VP8L")) {
    const std::int64_t bits = little_endian(head, 21, 4);
    return {(bits & k14Bits) + 1, (bits >> 14 & k14Bits) + 1};
  }
  return {little_endian(head, 26, 2) & k14Bits, little_endian(head, 28, 2) & k14Bits};
}

Sides image_sides(const InlineData& data) {
  const std::string head = data.bytes(0, 30);
  if (head.starts_with("\x89PNG") && has_at(head, 12, "IHDR")) {
    return {big_endian(head, 16, 4), big_endian(head, 20, 4)};
  }
  if (head.starts_with("GIF8")) return {little_endian(head, 6, 2), little_endian(head, 8, 2)};
  if (head.starts_with("RIFF") && has_at(head, 8, "WEBPVP8")) return webp_sides(head);
  if (head.starts_with("\xFF\xD8")) return jpeg_sides(data);
  return {};
}

std::string_view skip_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

// 0 if they are all in compressed object streams.
std::int64_t pdf_pages(std::string_view pdf) {
  std::int64_t pages = 0;
  for (std::size_t at = pdf.find("/Type"); at != kNowhere; at = pdf.find("/Type", at + 1)) {
    const std::string_view type = skip_spaces(pdf.substr(at + 5));
    if (type.starts_with("/Page") && !absl::ascii_isalpha(byte_at(type, 5))) ++pages;
  }
  // A linearised file starts by stating them.
  const std::string_view head = pdf.substr(0, 1024);
  if (const std::size_t at = head.find("/N ", head.find("/Linearized")); at != kNowhere) {
    std::int64_t stated = 0;
    std::from_chars(head.data() + at + 3, head.data() + head.size(), stated);
    pages = std::max(pages, stated);
  }
  return std::min(pages, kPagesMax);
}

std::int64_t file_pages(const InlineData& data) {
  const bool is_pdf = data.bytes(0, 5) == "%PDF-";
  const std::int64_t shown = is_pdf ? pdf_pages(data.bytes(0, data.size())) : 0;
  const auto size = static_cast<std::int64_t>(data.size());
  return shown > 0 ? shown : std::min(1 + size / kBytesPerGuessedPage, kGuessedPagesMax);
}

std::int64_t audio_millis(const InlineData& data) {
  const std::string head = data.bytes(0, 32);
  const std::int64_t stated = has_at(head, 8, "WAVEfmt ") ? little_endian(head, 28, 4) : 0;
  return static_cast<std::int64_t>(data.size()) * 1000 /
         std::clamp(stated, kAudioBytesPerSecondMin, kAudioBytesPerSecondMax);
}

}  // namespace

std::optional<InlineData> InlineData::of(std::string_view text) {
  InlineData data;
  if (text.starts_with("data:")) {
    const std::size_t mark = text.substr(0, 256).find(";base64,");
    if (mark == kNowhere) return std::nullopt;
    data.media_type_ = text.substr(5, mark - 5);
    text.remove_prefix(mark + 8);
  }
  const bool is_link = text.substr(0, 16).find(':') != kNowhere;
  if (text.empty() || is_link || text.find(' ') != kNowhere) return std::nullopt;
  data.digits_ = text;
  if (text.find('\n') != kNowhere) {
    data.unwrapped_ = text;
    std::erase_if(data.unwrapped_, absl::ascii_isspace);
  }
  return data;
}

std::string InlineData::bytes(std::size_t offset, std::size_t count) const {
  if (offset >= size()) return {};
  const std::size_t lead = offset % 3;
  const std::string_view part = digits().substr(offset / 3 * 4, (lead + count + 2) / 3 * 4);
  std::string decoded;
  if (!absl::Base64Unescape({part.data(), part.size()}, &decoded)) return {};
  decoded.erase(0, lead);
  decoded.resize(std::min(decoded.size(), count));
  return decoded;
}

bool InlineData::is_text_file() const {
  if (media_type_.starts_with("text/") || media_type_.ends_with("json") ||
      media_type_.ends_with("xml")) {
    return true;
  }
  const std::string head = bytes(0, 1024);
  return !head.starts_with("%PDF-") && head.find('\0') == kNowhere;
}

Media measure_media(Media::Kind kind, const std::optional<InlineData>& data) {
  Media media{.kind = kind};
  switch (kind) {
    case Media::Kind::image:
      if (const Sides sides = data ? image_sides(*data) : Sides{};
          sides.width > 0 && sides.height > 0) {
        media.width = static_cast<std::int32_t>(std::min(sides.width, kSideMax));
        media.height = static_cast<std::int32_t>(std::min(sides.height, kSideMax));
      }
      break;
    case Media::Kind::file:
      media.amount = data ? file_pages(*data) : 1;
      break;
    case Media::Kind::audio:
      media.amount = data ? audio_millis(*data) : kUnseenAudioMillis;
      break;
    case Media::Kind::encrypted:
      media.amount = data ? static_cast<std::int64_t>(data->size()) : 0;
      break;
  }
  return media;
}

}  // namespace weir
