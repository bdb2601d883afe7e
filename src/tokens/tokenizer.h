#pragma once

#include <cstdint>
#include <string_view>

namespace weir {

enum class Vocabulary : std::uint8_t { o200k, cl100k };

struct VocabularyChoice {
  Vocabulary vocabulary = Vocabulary::o200k;
  bool exact = false;  // False: the model uses another vocabulary, and counts are estimates.
};

// By the provider's name for the model, such as "gpt-4o-mini".
VocabularyChoice vocabulary_for(std::string_view model);

// What tiktoken's encode_ordinary would count, in time linear in the text. Thread-safe.
// Bytes that are not UTF-8 count as symbols. Never more than the number of bytes.
std::int64_t count_tokens(Vocabulary vocabulary, std::string_view text);

}  // namespace weir
