#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tokens/vocabulary_tables.h"

namespace weir::bpe {

// Counts the tokens of the pieces of one text. Not thread-safe.
class PieceCounter {
 public:
  // `vocabulary` is a file from tools/build_vocabulary.cpp.
  PieceCounter(std::string_view vocabulary, const char* text_end)
      : tables_{reinterpret_cast<const Tables*>(vocabulary.data())},
        trie_{reinterpret_cast<const TrieNode*>(tables_ + 1)},
        text_end_{text_end} {}

  std::int64_t count(const char* begin, const char* end) {
    const auto size = static_cast<std::size_t>(end - begin);
    if (size <= ShortText::kBytesMax && text_end_ - begin >= 16) {
      const ShortText text = ShortText::load(begin, size);
      const auto& bucket = tables_->common[Tables::bucket_of(text)];
      if (bucket[0].is(text) || bucket[1].is(text)) return 1;
    }
    return search(begin, end);
  }

 private:
  std::int64_t search(const char* at, const char* end);
  [[nodiscard]] Token longest_token(const char* at, const char* end) const;

  const Tables* tables_;
  const TrieNode* trie_;
  const char* text_end_;
  std::vector<Token> path_;  // The latest tokens of the piece so far.
};

}  // namespace weir::bpe
