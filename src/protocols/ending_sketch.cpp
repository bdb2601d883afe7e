// An odd sketch (Mitzenmacher, Pagh and Pham, 2014): each feature of a text flips one bit, so the
// features that two texts share cancel out. A feature is the eight bytes at a place that the text
// itself picks, one place in eight, so that an insertion moves no others.
#include "protocols/ending_sketch.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

namespace weir {
namespace {

constexpr std::size_t kWindowBytes = 256;
constexpr std::size_t kSketchedBytesMax = 3 * kWindowBytes;
constexpr std::size_t kSketchedBytesMin = 96;  // Fewer have too few features to go by.
constexpr std::size_t kBytesPerFeature = 8;
constexpr std::size_t kStrideBytes = 64;

std::uint64_t word_at(const char* place) {
  std::uint64_t word = 0;
  std::memcpy(&word, place, sizeof word);
  return word;
}

// A bit for each of the next 64 bytes, set where three bits drawn from it and the next two agree.
std::uint64_t feature_places(const char* text) {
  constexpr std::uint64_t kLowBits = 0x0101010101010101;
  constexpr std::uint64_t kGatherLowBits = 0x0102040810204080;
  std::uint64_t places = 0;
  for (unsigned at = 0; at < kStrideBytes; at += 8) {
    const std::uint64_t mixed =
        word_at(text + at) ^ (word_at(text + at + 1) >> 1U) ^ (word_at(text + at + 2) >> 2U);
    const std::uint64_t chosen = ~(mixed | mixed >> 1U | mixed >> 2U) & kLowBits;
    places |= (chosen * kGatherLowBits >> 56U) << at;
  }
  return places;
}

// All of a short text, and else its end, start and middle. In that order, and with the middle
// rounded, an edit near the end moves no seam between them.
std::size_t copy_windows(std::string_view text, char* to) {
  if (text.size() <= kSketchedBytesMax) return text.copy(to, text.size());
  const std::size_t last = text.size() - kWindowBytes;
  for (const std::size_t from : {last, std::size_t{0}, last / 2 / kWindowBytes * kWindowBytes}) {
    to += text.copy(to, kWindowBytes, from);
  }
  return kSketchedBytesMax;
}

void blank_ids(std::span<char> text) {
  constexpr std::string_view kNameEnd = "id\":";
  const std::string_view view{text.data(), text.size()};
  for (std::size_t at = view.find(kNameEnd); at != std::string_view::npos;
       at = view.find(kNameEnd, at)) {
    at += kNameEnd.size();
    while (at < text.size() && text[at] != ',' && text[at] != '}') text[at++] = '_';
  }
}

// Alike only if they are the same but for their numbers.
EndingSketch sketch_short(std::span<char> text, std::uint64_t key) {
  const auto digits =
      std::ranges::remove_if(text, [](char each) { return each >= '0' && each <= '9'; });
  const XXH128_hash_t hash = XXH3_128bits_withSeed(text.data(), text.size() - digits.size(), key);
  return {{hash.low64, hash.high64},
          {static_cast<std::uint32_t>(hash.low64), static_cast<std::uint32_t>(hash.high64)}};
}

using Places = std::array<std::uint16_t, kSketchedBytesMax + kStrideBytes>;

// Gives how many there are. They are written a fixed number at a time, wanted or not, since the
// processor cannot guess how many a stride has.
std::size_t list_feature_places(std::span<const char> text, Places& list) {
  constexpr std::size_t kPlacesAtOnce = 12;
  std::size_t count = 0;
  for (std::size_t start = 0; start < text.size(); start += kStrideBytes) {
    std::uint64_t places = feature_places(text.data() + start);
    if (const std::size_t left = text.size() - start; left < kStrideBytes) {
      places &= (std::uint64_t{1} << left) - 1;
    }
    while (places != 0) {
#pragma GCC unroll kPlacesAtOnce
      for (std::size_t i = 0; i < kPlacesAtOnce; ++i) {
        list[count] = start + std::countr_zero(places | std::uint64_t{1} << 63U);
        count += places != 0 ? 1 : 0;
        places &= places - 1;
      }
    }
  }
  return count;
}

EndingSketch sketch_features(std::span<const char> text, std::uint64_t key) {
  constexpr std::uint64_t kScramble = 0x9e3779b97f4a7c15;
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  std::uint32_t least = UINT32_MAX;
  std::uint32_t greatest = 0;
  Places places;  // NOLINT(*-member-init): filled before use.
  for (const std::size_t place : std::span{places}.first(list_feature_places(text, places))) {
    const __uint128_t product = __uint128_t{word_at(text.data() + place) ^ key} * kScramble;
    const auto hash = static_cast<std::uint32_t>((product >> 64U) ^ (product >> 32U));
    const std::uint64_t bit = std::uint64_t{1} << (hash & 63U);
    const std::uint64_t is_high = -std::uint64_t{hash >> 6U & 1U};
    high ^= bit & is_high;
    low ^= bit & ~is_high;
    least = std::min(least, hash);
    greatest = std::max(greatest, hash);
  }
  return {{low, high}, {least, greatest}};
}

}  // namespace

EndingSketch sketch_ending(std::string_view ending, bool hides_ids, std::uint64_t key) {
  std::array<char, kSketchedBytesMax + 2 * kStrideBytes> buffer{};
  const std::span text{buffer.data(), copy_windows(ending, buffer.data())};
  if (hides_ids) blank_ids(text);
  EndingSketch sketch =
      text.size() < kSketchedBytesMin ? sketch_short(text, key) : sketch_features(text, key);
  sketch.bytes = ending.size();
  return sketch;
}

int EndingSketch::bits_for(int percent) const {
  if (bytes < kSketchedBytesMin) return 0;
  const auto features = std::min<std::size_t>(bytes, kSketchedBytesMax) / kBytesPerFeature;
  return 2 * static_cast<int>(features) * percent / 100;
}

int EndingSketch::distance_to(const EndingSketch& other) const {
  return std::popcount(bits[0] ^ other.bits[0]) + std::popcount(bits[1] ^ other.bits[1]);
}

}  // namespace weir
