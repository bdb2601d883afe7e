#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace weir {

struct Request;

// The hash of a prompt's first `bytes` bytes.
struct PrefixMark {
  std::uint32_t bytes = 0;
  std::uint32_t hash = 0;
};

// Of a prompt's ending: from the model's last reply on, or all but the instructions if it has none.
// Endings that are nearly the same have sketches that differ in few bits.
struct EndingSketch {
  std::array<std::uint64_t, 2> bits{};
  // Such endings almost always share one of these too, if they end the same conversation.
  std::array<std::uint32_t, 2> anchors{};
  std::uint64_t bytes = 0;

  // How many bits would differ, at most, if `percent` of the text did. 0 for a short ending.
  [[nodiscard]] int bits_for(int percent) const;
  [[nodiscard]] int distance_to(const EndingSketch& other) const;
};

// What lets a later call be recognised as a repeat or continuation of this one. It is keyed hashes
// and counts, and is stored as an entry's shape.
struct RequestShape {
  struct Head {
    std::uint32_t whole = 0;          // The prompt and the size of the rest of the body.
    std::uint32_t opening = 0;        // Up to the user's first message, which names a conversation.
    std::uint32_t parent = 0;         // The id of the stored response that it continues, if any.
    std::uint32_t response = 0;       // The id of its own response, if that is stored.
    std::uint32_t stored_tokens = 0;  // Of its input, what the provider had kept.
    std::uint16_t replies = 0;        // The model's, within the prompt.
    std::uint8_t part_count = 0;
    std::uint8_t answers_tool : 1 = 0;  // It ends with the result of a tool call.
    std::uint8_t ends_briefly : 1 = 0;  // Its last message is as short as "go on".
    std::uint8_t cut_at_cap : 1 = 0;    // Of the response.
    std::uint8_t spare : 5 = 0;
    EndingSketch ending;

    void name_response(std::string_view id, std::uint64_t key);
  };

  Head head;
  // At the ends of the first and last few messages. The last is the whole prompt.
  absl::InlinedVector<PrefixMark, 10> part_ends;
  // At fixed offsets, eight to each doubling, for prompts that part within a message.
  absl::InlinedVector<PrefixMark, 72> steps;

  // Each caller's key hashes differently, so that nothing shows two of them to have sent the same.
  static std::uint64_t key_for(std::int64_t caller, std::uint64_t secret);
  // Between its first 8 KB and its last 4 KB a prompt is only sampled, so a small change there that
  // keeps the length can go unseen.
  static RequestShape of(const Request& request, std::uint64_t key);

  [[nodiscard]] std::string encoded() const;
  // False unless the bytes came from encoded().
  bool decode(std::string_view bytes);
  // These take what encoded() gave.
  static Head head_in(std::string_view bytes);
  static void replace_head(std::string& bytes, const Head& head);
};

}  // namespace weir
