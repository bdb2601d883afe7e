#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tokens/greedy_walks.h"
#include "tokens/recent_pieces.h"
#include "tokens/vocabulary_tables.h"

namespace weir::bpe {

// Counts the tokens of the pieces of one text. Not thread-safe.
class PieceCounter {
 public:
  // `vocabulary` is a file from tools/build_vocabulary.cpp, and `recent` is kept for it alone.
  PieceCounter(std::string_view vocabulary, RecentPieces& recent, const char* text_end)
      : tables_{reinterpret_cast<const Tables*>(vocabulary.data())},
        trie_{reinterpret_cast<const TrieNode*>(tables_ + 1)},
        recent_{&recent},
        text_end_{text_end},
        walks_{tables_, trie_} {}

  // Pieces are counted in batches, so that the table's cache misses overlap with splitting.
  void add(const char* begin, const char* end) {
    if (!is_short(begin, end)) {
      add_uncommon({begin, end});
      return;
    }
    const ShortText text = ShortText::load(begin, end - begin);
    const auto* bucket = tables_->common[Tables::bucket_of(text)].data();
    __builtin_prefetch(bucket);
    batch_[waiting_++] = {text, bucket, begin, end};
    if (waiting_ == batch_.size()) count_batch();
  }

  std::int64_t total() {
    count_batch();
    count_walked();
    return tokens_;
  }

 private:
  struct Waiting {
    ShortText text;
    const ShortText* bucket;
    const char* begin;
    const char* end;
  };

  // An answer of fit().
  struct Fit {
    std::uint64_t pair : 2 * kTokenBits;  // 0, a pair of single bytes, is never asked for.
    std::uint64_t token : kTokenBits;
  };

  // Whether ShortText::load can take it.
  [[nodiscard]] bool is_short(const char* begin, const char* end) const {
    return static_cast<std::size_t>(end - begin) <= ShortText::kBytesMax && text_end_ - begin >= 16;
  }

  void count_batch();
  void add_uncommon(std::string_view piece);
  void count_walked();
  std::int64_t search(std::string_view piece, const Token* longest);
  Token longest_token(const char* begin, const char* end);
  [[nodiscard]] Token fit(Token previous, Token candidate) const;
  Token remembered_fit(Token previous, Token candidate);

  const Tables* tables_;
  const TrieNode* trie_;
  RecentPieces* recent_;
  const char* text_end_;
  GreedyWalks walks_;
  std::int64_t tokens_ = 0;
  std::array<Waiting, 64> batch_{};
  std::size_t waiting_ = 0;
  std::vector<Token> path_;  // The latest tokens of the piece in hand.
  std::vector<Fit> fits_;
  std::string_view long_walk_;  // Bytes that led off the trie, and the longest token on the way.
  Token long_walk_token_ = kNoToken;
};

}  // namespace weir::bpe
