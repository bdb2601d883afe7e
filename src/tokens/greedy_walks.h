#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "tokens/vocabulary_tables.h"

namespace weir::bpe {

// Cuts several pieces into their longest tokens at once, a byte of each in turn. A walk down the
// trie is a chain of cache misses, and this way the chains overlap.
class GreedyWalks {
 public:
  static constexpr std::size_t kPieceBytesMax = 256;

  struct Piece {
    std::string_view text;
    // For each byte, the longest token that starts there, or kNoToken if no walk started there.
    const Token* longest;
  };

  GreedyWalks(const Tables* tables, const TrieNode* trie) : tables_{tables}, trie_{trie} {}

  [[nodiscard]] bool is_full() const {
    return count_ == kLanes || longest_.size() - bytes_ < kPieceBytesMax;
  }
  void add(std::string_view piece);
  // Walks the pieces added since the last call. The answer is valid until the next add().
  std::span<const Piece> run();

 private:
  static constexpr std::size_t kLanes = 32;

  struct Lane {
    const char* start;  // Of the token being sought.
    const char* at;     // The byte that leads to `node`.
    const char* end;
    Token* answer;  // For `start`.
    std::uint32_t node;
    std::uint32_t parent;
    Token longest;
    std::uint32_t longest_bytes;
    Token previous;
  };

  void start_token(Lane& lane) const;
  bool step(Lane& lane) const;

  const Tables* tables_;
  const TrieNode* trie_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
  // Filled as they are used: clearing them would cost more than counting a short text.
  std::array<Piece, kLanes> pieces_;
  std::array<Lane, kLanes> lanes_;
  std::array<Token, 8 * kPieceBytesMax> longest_;
};

}  // namespace weir::bpe
