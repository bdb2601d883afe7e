#pragma once

#include <cstdint>
#include <string_view>

#include "protocols/media.h"
#include "tokens/tokenizer.h"

namespace weir {

// An image costs either a base and so much a 512-pixel tile, or so much a patch up to a budget.
struct ImageRule {
  int base_tokens = 0;
  int tile_tokens = 0;  // 0: it goes by patches.

  int patch_pixels = 28;
  int patch_permille = 1000;  // Tokens for a thousand patches.
  int patches_high = 2500;    // The budget at each level of detail.
  int patches_auto = patches_high;
  int patches_original = patches_auto;
};

// How one model turns a request into tokens. Made once for each model.
struct ModelTraits {
  VocabularyChoice vocabulary;
  ImageRule image;
  int page_text_tokens = 1500;  // A page of a file costs these and its picture.
  int audio_tokens_per_second = 10;
  int tools_prompt_tokens = 12;  // What the provider adds when there are any tools.
  bool takes_effort = true;      // Anthropic's output_config.effort.
  bool binds_thinking = false;   // Its thinking blocks are signed with all that came before them.

  // By the provider's name for the model.
  static ModelTraits of(std::string_view model);

  // The worst case for an image of unknown size.
  [[nodiscard]] std::int64_t tokens_of(const Media& media) const;
};

}  // namespace weir
