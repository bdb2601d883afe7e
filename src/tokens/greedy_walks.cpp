#include "tokens/greedy_walks.h"

#include <algorithm>
#include <utility>

namespace weir::bpe {

inline void GreedyWalks::start_token(Lane& lane) const {
  lane.at = lane.start;
  lane.parent = 0;
  lane.node = trie_[0].base + static_cast<std::uint8_t>(*lane.at);
}

// False once the lane's piece is used up.
inline bool GreedyWalks::step(Lane& lane) const {
  const TrieNode node = trie_[lane.node];
  if (node.parent == lane.parent) {
    ++lane.at;
    const Token token = node.token;
    const auto keep = static_cast<std::uint32_t>(-static_cast<int>(token == kNoToken));
    lane.longest = (lane.longest & keep) | (token & ~keep);
    lane.longest_bytes =
        (lane.longest_bytes & keep) | (static_cast<std::uint32_t>(lane.at - lane.start) & ~keep);
    if (lane.at != lane.end) {
      lane.parent = std::exchange(lane.node, node.base + static_cast<std::uint8_t>(*lane.at));
      __builtin_prefetch(trie_ + lane.node);
      return true;
    }
  }
  *lane.answer = lane.longest;
  tables_->prefetch_pair(std::exchange(lane.previous, lane.longest), lane.longest);
  lane.answer += lane.longest_bytes;
  lane.start += lane.longest_bytes;
  if (lane.start == lane.end) return false;
  start_token(lane);
  return true;
}

void GreedyWalks::add(std::string_view piece) {
  Token* const answers = &longest_[bytes_];
  std::fill_n(answers, piece.size(), kNoToken);
  bytes_ += piece.size();
  pieces_[count_] = {piece, answers};
  lanes_[count_] = {.start = piece.data(), .end = piece.data() + piece.size(), .answer = answers};
  start_token(lanes_[count_++]);
}

std::span<const GreedyWalks::Piece> GreedyWalks::run() {
  for (std::size_t active = count_; active > 0;) {
    for (std::size_t lane = active; lane-- > 0;) {
      if (!step(lanes_[lane])) lanes_[lane] = lanes_[--active];
    }
  }
  bytes_ = 0;
  return std::span{pieces_}.first(std::exchange(count_, 0));
}

}  // namespace weir::bpe
