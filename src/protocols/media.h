#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

// Input that is not text, by the measures that decide its tokens.
struct Media {
  enum class Kind : std::uint8_t { image, file, audio, encrypted };
  enum class Detail : std::uint8_t { automatic, low, high, original };

  Kind kind = Kind::image;
  Detail detail = Detail::automatic;
  std::int32_t width = 0;  // 0: the body does not show an image's size.
  std::int32_t height = 0;
  std::int64_t amount = 0;  // A file's pages, milliseconds of audio, or encrypted bytes.
};

// Base64, bare or in a data URL, of which only what is read gets decoded.
class InlineData {
 public:
  // Empty for anything else, such as a link or prose. The text must outlive it.
  static std::optional<InlineData> of(std::string_view text);

  [[nodiscard]] std::size_t size() const { return digits().size() * 3 / 4; }
  // Shorter than asked for at the end, and empty if the digits there are not base64.
  [[nodiscard]] std::string bytes(std::size_t offset, std::size_t count) const;
  // Whether a provider would show it to the model as text.
  [[nodiscard]] bool is_text_file() const;

 private:
  [[nodiscard]] std::string_view digits() const {
    return unwrapped_.empty() ? digits_ : unwrapped_;
  }

  std::string_view media_type_;
  std::string_view digits_;
  std::string unwrapped_;  // The digits, if they came in lines.
};

// With no data, as for a link or a file id, it is media of an unknown size.
Media measure_media(Media::Kind kind, const std::optional<InlineData>& data);

}  // namespace weir
