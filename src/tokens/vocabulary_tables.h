#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

// A vocabulary as tools/build_vocabulary.cpp lays it out, to be used in place without loading.
namespace weir::bpe {

static_assert(std::endian::native == std::endian::little);

// A token's rank: a merge that makes a lower one happens sooner.
using Token = std::uint32_t;
inline constexpr int kTokenBits = 18;
inline constexpr Token kNoToken = (1U << kTokenBits) - 1;
inline constexpr Token kByteTokens = 256;  // The single bytes rank first.

inline constexpr std::uint64_t kHashFactor = 0x9E3779B97F4A7C15;

struct TokenInfo {
  std::uint64_t left : kTokenBits;  // The two tokens that merge into this one.
  std::uint64_t right : kTokenBits;
  std::uint64_t shorter : kTokenBits;  // The longest token that is a proper prefix of this one.
  std::uint64_t bytes : 8;
};

// A double-array trie: a node's child for byte b is at base + b, if that names it as its parent.
struct TrieNode {
  static constexpr int kIndexBits = 20;
  static constexpr std::uint32_t kNoParent = (1U << kIndexBits) - 1;

  std::uint64_t base : kIndexBits = 0;
  std::uint64_t parent : kIndexBits = kNoParent;
  std::uint64_t token : kTokenBits = kNoToken;
};

struct Merge {
  std::uint64_t pair : 2 * kTokenBits;
  std::uint64_t token : kTokenBits;  // 0: the slot is free.
};

// Up to 15 bytes of text, then zeros, then their number.
struct ShortText {
  static constexpr std::size_t kBytesMax = 15;

  std::uint64_t low = 0;
  std::uint64_t high = 0;

  // Reads 16 bytes, whatever the size.
  static ShortText load(const void* padded, std::size_t size) {
    __uint128_t bytes = 0;
    std::memcpy(&bytes, padded, sizeof bytes);
    bytes &= kMasks[size];
    return {static_cast<std::uint64_t>(bytes),
            static_cast<std::uint64_t>(bytes >> 64) | size << 56};
  }

  static ShortText of(std::string_view text) {
    std::array<char, kBytesMax + 1> padded{};
    return load(padded.data(), text.copy(padded.data(), kBytesMax));
  }

  [[nodiscard]] std::uint64_t hash() const { return (low ^ high * kHashFactor) * kHashFactor; }
  // 0 if the two are equal.
  [[nodiscard]] std::uint64_t difference(ShortText other) const {
    return (low ^ other.low) | (high ^ other.high);
  }

 private:
  static constexpr auto kMasks = [] {
    std::array<__uint128_t, kBytesMax + 1> masks{};
    for (std::size_t size = 1; size < masks.size(); ++size)
      masks[size] = masks[size - 1] << 8 | 255;
    return masks;
  }();
};

// Followed in the file by the trie's nodes, root first.
struct Tables {
  static constexpr int kCommonBits = 16;
  static constexpr int kMergeBits = 18;
  static constexpr int kFilterWordBits = 15;

  // Short tokens, two to a bucket. One that finds its bucket full is only in the trie.
  std::array<std::array<ShortText, 2>, 1U << kCommonBits> common;
  // A Bloom filter of the pairs that merge. Most pairs do not, and this fits the CPU's cache.
  std::array<std::uint64_t, 1U << kFilterWordBits> merge_filter;
  std::array<Merge, 1U << kMergeBits> merges;  // Probed linearly.
  std::array<TokenInfo, 1U << kTokenBits> tokens;

  static std::size_t bucket_of(ShortText text) { return text.hash() >> (64 - kCommonBits); }
  static std::uint64_t pair_of(Token left, Token right) {
    return std::uint64_t{left} << kTokenBits | right;
  }
  static std::size_t filter_word_of(std::uint64_t pair) {
    return pair * kHashFactor >> (64 - kFilterWordBits);
  }
  static std::uint64_t filter_bits_of(std::uint64_t pair) {
    const std::uint64_t hash = pair * kHashFactor >> (64 - kFilterWordBits - 18);
    return 1ULL << hash % 64 | 1ULL << (hash >> 6) % 64 | 1ULL << (hash >> 12) % 64;
  }

  // The slot that holds the pair, or else the free one that it would take.
  [[nodiscard]] std::size_t slot_of(std::uint64_t pair) const {
    std::size_t slot = pair * kHashFactor >> (64 - kMergeBits);
    while (merges[slot].pair != pair && merges[slot].token != 0) slot = (slot + 1) % merges.size();
    return slot;
  }

  // Starts loading what stay_apart() will read first.
  void prefetch_pair(Token left, Token right) const {
    __builtin_prefetch(&tokens[right]);
    __builtin_prefetch(&merge_filter[filter_word_of(pair_of(left, right))]);
  }

  [[nodiscard]] Token merged(Token left, Token right) const {
    const std::uint64_t pair = pair_of(left, right);
    if ((filter_bits_of(pair) & ~merge_filter[filter_word_of(pair)]) != 0) return kNoToken;
    const Token token = merges[slot_of(pair)].token;
    return token == 0 ? kNoToken : token;
  }

  // Whether the two stay apart when their joined bytes are encoded. Undoes the merges next to the
  // boundary, latest first, and looks for one across it that would have come sooner.
  [[nodiscard]] bool stay_apart(Token left, Token right) const {
    for (Token deadline = kNoToken; merged(left, right) >= deadline;) {
      if (left < kByteTokens && right < kByteTokens) return true;
      // Of two merges of equal rank, the one further left is first.
      if (left > right) {
        deadline = left;
        left = tokens[left].right;
      } else {
        deadline = right + 1;
        right = tokens[right].left;
      }
    }
    return false;
  }
};

}  // namespace weir::bpe
