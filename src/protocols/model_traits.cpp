#include "protocols/model_traits.h"

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "tokens/name_match.h"

namespace weir {
namespace {

constexpr int kNoBudget = std::numeric_limits<int>::max();
// A model with no budget has no worst case. This is the largest budget that any other has.
constexpr std::int64_t kUnseenPatchesMax = 10'000;
constexpr std::int64_t kTilesMax = 8;
constexpr std::int64_t kEncryptedBytesPerToken = 4;
constexpr Media kPagePicture{.detail = Media::Detail::high, .width = 1275, .height = 1650};

constexpr ModelTraits tiles(int base, int tile) {
  return {.image = {.base_tokens = base, .tile_tokens = tile}};
}

constexpr ModelTraits patches(int permille, int high, int automatic, int original) {
  return {.image = {.patch_pixels = 32,
                    .patch_permille = permille,
                    .patches_high = high,
                    .patches_auto = automatic,
                    .patches_original = original}};
}

constexpr ModelTraits small_patches(int permille) { return patches(permille, 1536, 1536, 1536); }

enum class Claude : std::uint8_t { no_effort, effort, large_images, bound_thinking };

constexpr ModelTraits claude(Claude generation) {
  return {.image = {.patches_high = generation >= Claude::large_images ? 4784 : 1568},
          .page_text_tokens = 3000,
          .tools_prompt_tokens = 810,
          .takes_effort = generation >= Claude::effort,
          .binds_thinking = generation >= Claude::bound_thinking};
}

struct Family {
  std::string_view pattern;
  ModelTraits traits;
};

// The first that matches wins. A name that is newer than these gets its family's latest rules.
constexpr auto kFamilies = std::to_array<Family>({
    {R"(gpt-4o-mini)", tiles(2833, 5667)},
    {R"(gpt-(4\.1|5|5\.[1-4])(-codex)?-mini)", small_patches(1620)},
    {R"(gpt-(4\.1|5|5\.[1-4])-nano)", small_patches(2460)},
    {R"(\bo4-mini)", small_patches(1720)},
    {R"(\bo[13]\b)", tiles(75, 150)},
    {R"(gpt-[34])", tiles(85, 170)},
    {R"(gpt-5(\.1)?(-|:|$))", tiles(70, 140)},
    {R"(gpt-5\.[23]\b)", small_patches(1000)},
    {R"(gpt-5\.4\b)", patches(1000, 2500, 2500, 10'000)},
    {R"(gpt-5\.5\b)", patches(1000, 2500, 10'000, 10'000)},
    {R"(gpt-\d)", patches(1000, 2500, kNoBudget, kNoBudget)},
    {R"(claude-(opus-4[-.]5|[a-z]+-4[-.]6)\b)", claude(Claude::effort)},
    {R"(claude-[a-z]+-(4[-.][7-9]\b|5(?![-.]\d\b)))", claude(Claude::large_images)},
    {R"(claude-([234]|[a-z]+-4)\b)", claude(Claude::no_effort)},
    {R"(claude-[a-z]+-\d)", claude(Claude::bound_thinking)},
    {R"(claude)", claude(Claude::large_images)},
    {R"(gemini)", {.audio_tokens_per_second = 32}},
});

std::int64_t divide_up(std::int64_t amount, std::int64_t unit) {
  return (amount + unit - 1) / unit;
}

// It is shrunk to fit 2048 pixels square, and then to 768 on its short side.
std::int64_t count_tiles(const Media& image) {
  if (image.detail == Media::Detail::low) return 0;
  if (image.width == 0) return kTilesMax;
  std::int64_t short_side = std::min(image.width, image.height);
  std::int64_t long_side = std::max(image.width, image.height);
  if (long_side > 2048) {
    short_side = divide_up(short_side * 2048, long_side);
    long_side = 2048;
  }
  if (short_side > 768) {
    long_side = divide_up(long_side * 768, short_side);
    short_side = 768;
  }
  return divide_up(short_side, 512) * divide_up(long_side, 512);
}

std::int64_t count_patches(const Media& image, const ImageRule& rule) {
  std::int64_t budget = rule.patches_high;
  if (image.detail == Media::Detail::automatic) budget = rule.patches_auto;
  if (image.detail == Media::Detail::original) budget = rule.patches_original;
  if (image.width == 0) return std::min(budget, kUnseenPatchesMax);
  return std::min(budget, divide_up(image.width, rule.patch_pixels) *
                              divide_up(image.height, rule.patch_pixels));
}

std::int64_t image_tokens(const Media& image, const ImageRule& rule) {
  if (rule.tile_tokens > 0) return rule.base_tokens + rule.tile_tokens * count_tiles(image);
  return divide_up(count_patches(image, rule) * rule.patch_permille, 1000);
}

}  // namespace

ModelTraits ModelTraits::of(std::string_view model) {
  static const std::vector<pricing::Regex> kPatterns = [] {
    std::vector<pricing::Regex> patterns;
    for (const Family& family : kFamilies) {
      patterns.push_back(pricing::Regex::compile(family.pattern).value());
    }
    return patterns;
  }();
  const auto found =
      std::ranges::find_if(kPatterns, [&](const auto& pattern) { return pattern.found_in(model); });
  ModelTraits traits;
  if (found != kPatterns.end()) traits = kFamilies.at(found - kPatterns.begin()).traits;
  traits.vocabulary = vocabulary_for(model);
  return traits;
}

std::int64_t ModelTraits::tokens_of(const Media& media) const {
  switch (media.kind) {
    case Media::Kind::image:
      return image_tokens(media, image);
    case Media::Kind::file:
      return media.amount * (page_text_tokens + image_tokens(kPagePicture, image));
    case Media::Kind::audio:
      return divide_up(media.amount * audio_tokens_per_second, 1000);
    case Media::Kind::encrypted:
      return divide_up(media.amount, kEncryptedBytesPerToken);
  }
  return 0;
}

}  // namespace weir
