#include "tokens/piece_counter.h"

namespace weir::bpe {
namespace {

// More text can undo a token only through a chain of merges of rising rank, one for each token
// further back. So the search never backs up by more tokens than the vocabulary has.
constexpr std::ptrdiff_t kBacktrackMax = kNoToken;

}  // namespace

Token PieceCounter::longest_token(const char* at, const char* end) const {
  Token longest = kNoToken;
  for (TrieNode node = trie_[0]; at != end; ++at) {
    const auto byte = static_cast<std::uint8_t>(*at);
    node = trie_[node.base + byte];
    if (node.label != byte) break;
    if (node.token != kNoToken) longest = node.token;
  }
  return longest;
}

// The encoding of a text is the one sequence of tokens that spells it and in which all neighbours
// stay apart. This finds it depth first, longest token first. As each prefix too has only one such
// sequence, no position is reached twice, and the time is linear.
std::int64_t PieceCounter::search(const char* at, const char* end) {
  std::int64_t forgotten = 0;
  path_.clear();
  for (Token candidate = longest_token(at, end);;) {
    if (path_.empty() || tables_->stay_apart(path_.back(), candidate)) {
      at += tables_->tokens[candidate].bytes;
      if (at == end) return forgotten + std::ssize(path_) + 1;
      if (std::ssize(path_) == 2 * kBacktrackMax) {
        path_.erase(path_.begin(), path_.begin() + kBacktrackMax);
        forgotten += kBacktrackMax;
      }
      path_.push_back(candidate);
      candidate = longest_token(at, end);
      continue;
    }
    // A single byte has nothing shorter to try, so the token before it was wrong.
    while (candidate < kByteTokens) {
      candidate = path_.back();
      path_.pop_back();
      at -= tables_->tokens[candidate].bytes;
    }
    candidate = tables_->tokens[candidate].shorter;
  }
}

}  // namespace weir::bpe
