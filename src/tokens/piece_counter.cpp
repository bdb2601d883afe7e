#include "tokens/piece_counter.h"

#include <algorithm>
#include <span>
#include <utility>

namespace weir::bpe {
namespace {

// More text can undo a token only through a chain of merges of rising rank, one for each token
// further back. So the search never backs up by more tokens than the vocabulary has.
constexpr std::ptrdiff_t kBacktrackMax = kNoToken;

constexpr unsigned kLongTokenBytes = 12;
constexpr std::ptrdiff_t kLongWalkBytes = 32;
constexpr int kFitBits = 13;

}  // namespace

// Most pieces are one common token. The rest are set aside without a branch to mispredict.
void PieceCounter::count_batch() {
  std::array<const Waiting*, std::tuple_size_v<decltype(batch_)>> others{};
  std::size_t other_count = 0;
  for (const Waiting& piece : std::span{batch_}.first(waiting_)) {
    others[other_count] = &piece;
    other_count += static_cast<std::size_t>(std::min(piece.bucket[0].difference(piece.text),
                                                     piece.bucket[1].difference(piece.text)) != 0);
  }
  tokens_ += static_cast<std::int64_t>(waiting_ - other_count);
  const auto uncommon = std::span{others}.first(other_count);
  for (const Waiting* piece : uncommon) recent_->prefetch(piece->text);
  for (const Waiting* piece : uncommon) {
    const std::int64_t known = recent_->find(piece->text);
    tokens_ += known;
    if (known == 0) add_uncommon({piece->begin, piece->end});
  }
  waiting_ = 0;
}

void PieceCounter::add_uncommon(std::string_view piece) {
  if (piece.size() > GreedyWalks::kPieceBytesMax) {
    tokens_ += search(piece, nullptr);
    return;
  }
  walks_.add(piece);
  if (walks_.is_full()) count_walked();
}

void PieceCounter::count_walked() {
  for (const auto& [text, longest] : walks_.run()) {
    const std::int64_t tokens = search(text, longest);
    tokens_ += tokens;
    if (is_short(text.data(), text.data() + text.size())) {
      recent_->keep(ShortText::load(text.data(), text.size()), tokens);
    }
  }
}

Token PieceCounter::longest_token(const char* begin, const char* end) {
  // Within a run of one character, each position would repeat the same long walk.
  if (!long_walk_.empty() && std::string_view{begin, end}.starts_with(long_walk_)) {
    return long_walk_token_;
  }
  Token longest = kNoToken;
  std::size_t index = 0;
  TrieNode node = trie_[index];
  for (const char* at = begin; at != end; ++at) {
    const std::size_t parent = std::exchange(index, node.base + static_cast<std::uint8_t>(*at));
    node = trie_[index];
    if (node.parent != parent) {
      if (at - begin >= kLongWalkBytes) {
        long_walk_ = {begin, at + 1};
        long_walk_token_ = longest;
      }
      break;
    }
    const Token token = node.token;
    longest = token == kNoToken ? longest : token;
  }
  return longest;
}

// The longest prefix of `candidate`, itself included, that can follow `previous`; or kNoToken.
Token PieceCounter::fit(Token previous, Token candidate) const {
  while (candidate != kNoToken && !tables_->stay_apart(previous, candidate)) {
    candidate = tables_->tokens[candidate].shorter;
  }
  return candidate;
}

// A run of spaces or dashes has dozens of prefixes that are tokens, and asks about them repeatedly.
Token PieceCounter::remembered_fit(Token previous, Token candidate) {
  if (tables_->tokens[candidate].bytes < kLongTokenBytes) return fit(previous, candidate);
  if (fits_.empty()) {
    if (tables_->stay_apart(previous, candidate)) return candidate;
    fits_.resize(1U << kFitBits);
  }
  const std::uint64_t pair = Tables::pair_of(previous, candidate);
  Fit& known = fits_[pair * kHashFactor >> (64 - kFitBits)];
  if (known.pair != pair) known = {pair, fit(previous, candidate)};
  return known.token;
}

// The encoding of a text is the one sequence of tokens that spells it and in which all neighbours
// stay apart. This finds it depth first, longest token first. As each prefix too has only one such
// sequence, no position is reached twice, and the time is linear.
std::int64_t PieceCounter::search(std::string_view piece, const Token* longest) {
  const char* at = piece.data();
  const char* const end = at + piece.size();
  const auto longest_here = [&] {
    const Token known = longest != nullptr ? longest[at - piece.data()] : kNoToken;
    return known != kNoToken ? known : longest_token(at, end);
  };
  std::int64_t forgotten = 0;
  path_.clear();
  for (Token token = longest_here();;) {
    if (token != kNoToken && !path_.empty()) token = remembered_fit(path_.back(), token);
    if (token == kNoToken) {
      // Nothing can follow the last token, so it was too long.
      const TokenInfo last = tables_->tokens[path_.back()];
      path_.pop_back();
      at -= last.bytes;
      token = last.shorter;
      continue;
    }
    at += tables_->tokens[token].bytes;
    if (at == end) return forgotten + std::ssize(path_) + 1;
    if (std::ssize(path_) == 2 * kBacktrackMax) {
      path_.erase(path_.begin(), path_.begin() + kBacktrackMax);
      forgotten += kBacktrackMax;
    }
    path_.push_back(token);
    token = longest_here();
  }
}

}  // namespace weir::bpe
