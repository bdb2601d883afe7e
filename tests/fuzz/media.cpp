#include "protocols/media.h"

#include <absl/strings/escaping.h>

#include "core/units.h"
#include "fuzz.h"
#include "protocols/model_traits.h"

namespace weir::fuzz {

// The input is a picture, a sound or a document that a prompt carries.
void fuzz_media(std::string_view input) {
  static const ModelTraits kModels[]{ModelTraits::of("gpt-4o"), ModelTraits::of("gpt-5"),
                                     ModelTraits::of("claude-sonnet-4-5")};
  const ExactCopy url{"data:application/octet-stream;base64," +
                      absl::Base64Escape({input.data(), input.size()})};
  const std::optional<InlineData> data = InlineData::of(url.view());
  if (data) {
    const std::size_t offset = choose(input, "offset", input.size() + 1);
    const std::size_t count = choose(input, "count", 40);
    require(data->bytes(offset, count) == input.substr(offset, count));
  }
  for (const Media::Kind kind : {Media::Kind::image, Media::Kind::file, Media::Kind::audio}) {
    Media media = measure_media(kind, data);
    media.detail = static_cast<Media::Detail>(choose(input, "detail", 4));
    for (const ModelTraits& model : kModels) {
      const std::int64_t tokens = model.tokens_of(media);
      require(tokens >= 0 && tokens <= kAmountMax);
    }
  }
}

}  // namespace weir::fuzz
