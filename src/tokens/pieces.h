#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace weir::bpe {

// One bit each, in the order of tools/export_char_classes.ts.
enum CharClass : std::uint8_t {
  kUpper = 1,     // Lu, Lt
  kLower = 2,     // Ll
  kCaseless = 4,  // Lm, Lo
  kMark = 8,
  kNumber = 16,
  kBlank = 32,    // White space other than the next.
  kNewline = 64,  // CR, LF
  kSymbol = 128,  // All else, and each byte that is not UTF-8.
};

// Cuts text where tiktoken's regular expressions do. No token crosses a cut. Each function takes
// the start of a piece, which is before the end of the text, and returns its end.
class Splitter {
 public:
  using Cursor = const char*;

  // `classes` has a CharClass for each code point.
  Splitter(std::string_view classes, Cursor end)
      : classes_{reinterpret_cast<const std::uint8_t*>(classes.data())}, end_{end} {}

  [[nodiscard]] Cursor o200k_piece(Cursor start) const {
    const Char first = read(start);
    const Cursor letters = first.is(kBlank | kSymbol) ? first.next : start;
    const Cursor word_end = o200k_word(letters);
    if (word_end != letters) return contraction(word_end);
    return non_word<true>(start, first);
  }

  [[nodiscard]] Cursor cl100k_piece(Cursor start) const {
    if (const Cursor end = contraction(start); end != start) return end;
    const Char first = read(start);
    const Cursor letters = first.is(kBlank | kSymbol | kMark) ? first.next : start;
    const Cursor word_end = skip(skip_ascii<true>(letters), kUpper | kLower | kCaseless);
    if (word_end != letters) return word_end;
    return non_word<false>(start, first);
  }

 private:
  struct Char {
    unsigned kind;  // 0 at the end of the text.
    Cursor next;

    [[nodiscard]] bool is(unsigned kinds) const { return (kind & kinds) != 0; }
  };

  [[nodiscard]] unsigned byte(Cursor at, std::ptrdiff_t offset = 0) const {
    return offset < end_ - at ? static_cast<std::uint8_t>(at[offset]) : 0;
  }

  [[nodiscard]] Char read(Cursor at) const {
    if (at == end_) return {0, at};
    const auto lead = static_cast<std::uint8_t>(*at);
    if (lead < 0x80) [[likely]] {
      return {classes_[lead], at + 1};
    }
    return read_multibyte(at, lead);
  }

  [[nodiscard]] Char read_multibyte(Cursor at, unsigned lead) const {
    // A continuation byte becomes its six bits, and any other byte something larger.
    const auto tail = [&](int offset) { return byte(at, offset) ^ 0x80; };
    if (lead < 0xE0) {
      if (lead >= 0xC2 && tail(1) < 64) return {classes_[(lead - 0xC0) << 6 | tail(1)], at + 2};
    } else if (lead < 0xF0) {
      const unsigned code = (lead - 0xE0) << 12 | tail(1) << 6 | tail(2);
      if ((tail(1) | tail(2)) < 64 && code >= 0x800) return {classes_[code], at + 3};
    } else {
      const unsigned code = (lead - 0xF0) << 18 | tail(1) << 12 | tail(2) << 6 | tail(3);
      if ((tail(1) | tail(2) | tail(3)) < 64 && code >= 0x10000 && code <= 0x10FFFF) {
        return {classes_[code], at + 4};
      }
    }
    return {kSymbol, at + 1};
  }

  [[nodiscard]] Cursor skip(Cursor at, unsigned kinds) const {
    for (Char next = read(at); next.is(kinds); next = read(at)) at = next.next;
    return at;
  }

  // Skips a to z, eight at a time, which spares a mispredicted branch at the end of each word.
  // It may stop early.
  template <bool kAnyCase>
  [[nodiscard]] Cursor skip_ascii(Cursor at) const {
    constexpr std::uint64_t kEach = 0x0101010101010101;
    for (std::uint64_t bytes = 0; end_ - at >= 8; at += 8) {
      std::memcpy(&bytes, at, 8);
      const std::uint64_t low = (bytes & 0x7F * kEach) | (kAnyCase ? 0x20 * kEach : 0);
      const std::uint64_t from_a = low + (0x80 - 'a') * kEach;
      const std::uint64_t past_z = low + (0x7F - 'z') * kEach;
      const std::uint64_t others = (~from_a | past_z | bytes) & 0x80 * kEach;
      if (others != 0) return at + std::countr_zero(others) / 8;
    }
    return at;
  }

  // Capitals, then small letters, where marks and caseless letters pass for either. With no small
  // letter, the word ends at the last that passes for one, if there is any.
  [[nodiscard]] Cursor o200k_word(Cursor at) const {
    constexpr unsigned kEither = kCaseless | kMark;
    Cursor after_either = nullptr;
    Char next = read(at);
    for (; next.is(kUpper | kEither); next = read(at)) {
      at = next.next;
      if (next.is(kEither)) after_either = at;
    }
    if (next.is(kLower)) return skip(skip_ascii<false>(at), kLower | kEither);
    return after_either != nullptr ? after_either : at;
  }

  // Skips 's, 't, 'm, 'd, 're, 've or 'll, in any case.
  [[nodiscard]] Cursor contraction(Cursor at) const {
    if (byte(at) != '\'') return at;
    const unsigned first = byte(at, 1) | 0x20;
    const unsigned second = byte(at, 2) | 0x20;
    if (first == 's' || first == 't' || first == 'm' || first == 'd') return at + 2;
    const bool long_s = byte(at, 1) == 0xC5 && byte(at, 2) == 0xBF;  // U+017F folds to "s".
    const bool two_letters =
        ((first == 'r' || first == 'v') && second == 'e') || (first == 'l' && second == 'l');
    return long_s || two_letters ? at + 3 : at;
  }

  template <bool kSlashesTrail>
  [[nodiscard]] Cursor non_word(Cursor start, Char first) const {
    if (first.is(kNumber)) return number(first.next);
    const Cursor symbols = *start == ' ' ? start + 1 : start;
    Cursor at = skip(symbols, kSymbol | kMark);
    if (at == symbols) return white_space(start);
    while (byte(at) == '\n' || byte(at) == '\r' || (kSlashesTrail && byte(at) == '/')) ++at;
    return at;
  }

  // Up to two more digits.
  [[nodiscard]] Cursor number(Cursor at) const {
    const Char second = read(at);
    if (!second.is(kNumber)) return at;
    const Char third = read(second.next);
    return third.is(kNumber) ? third.next : second.next;
  }

  // Through the last newline. Failing that, all but the blank that goes with what follows.
  [[nodiscard]] Cursor white_space(Cursor start) const {
    Cursor after_newline = nullptr;
    Cursor last = start;
    Cursor at = start;
    for (Char next = read(at); next.is(kBlank | kNewline); next = read(at)) {
      last = at;
      at = next.next;
      if (next.is(kNewline)) after_newline = at;
    }
    if (after_newline != nullptr) return after_newline;
    return at == end_ || last == start ? at : last;
  }

  const std::uint8_t* classes_;
  Cursor end_;
};

}  // namespace weir::bpe
