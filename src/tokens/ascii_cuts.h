#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// Finds where o200k cuts ordinary ASCII, a block at a time and with no branch for each piece.
// What it cannot settle is left to Splitter.
namespace weir::bpe {

using BlockMask = std::uint64_t;  // A bit for each byte of a block, the first byte lowest.
inline constexpr std::ptrdiff_t kBlockBytes = 64;

#ifdef __SSE2__

// The bytes from `first` to `last`, which are ASCII.
inline BlockMask bytes_between(const char* block, char first, char last) {
  BlockMask mask = 0;
#pragma GCC unroll 4
  for (int offset = 0; offset < kBlockBytes; offset += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block + offset));
    // Moves the range to the bottom of the signed bytes.
    const __m128i moved = _mm_add_epi8(bytes, _mm_set1_epi8(static_cast<char>(128 - first)));
    const __m128i within =
        _mm_cmplt_epi8(moved, _mm_set1_epi8(static_cast<char>(last - first - 127)));
    mask |= static_cast<BlockMask>(_mm_movemask_epi8(within)) << offset;
  }
  return mask;
}

// The block starts a piece. Gives the starts of the next pieces, as far as they are certain.
inline BlockMask o200k_cuts(const char* block) {
  const auto bytes_of = [&](char byte) { return bytes_between(block, byte, byte); };
  const auto after = [](BlockMask mask) { return mask << 1U; };
  const BlockMask upper = bytes_between(block, 'A', 'Z');
  const BlockMask lower = bytes_between(block, 'a', 'z');
  const BlockMask digit = bytes_between(block, '0', '9');
  const BlockMask space = bytes_of(' ');
  const BlockMask white = space | bytes_between(block, '\t', '\r');
  const BlockMask newline = bytes_of('\n') | bytes_of('\r');
  const BlockMask blank = white & ~newline;
  const BlockMask letter = upper | lower;
  const BlockMask symbol = ~(letter | digit | white);

  // Adding a run's first bit to it clears the run, and sets the bit that follows it.
  const BlockMask trailing_newline = newline & ~(newline + (newline & after(symbol)));
  const BlockMask indent = blank & after(newline);
  const BlockMask blank_line_end = newline & (blank + indent);

  // Symbols take a space before them and newlines after. A lone one starts a word.
  const BlockMask first_symbol = symbol & ~after(symbol | space);
  const BlockMask first_letter =
      (upper & after(lower)) | (letter & after(digit | newline | (symbol & ~first_symbol)));
  const BlockMask first_digit = digit & ~after(digit);
  const BlockMask free_white = white & ~trailing_newline;
  const BlockMask last_blank = blank & ~(white >> 1U);
  const BlockMask cuts = first_symbol | first_letter | first_digit |
                         (free_white & ~after(free_white)) | indent | last_blank;

  const BlockMask fourth_digit = digit & digit << 1U & digit << 2U & digit << 3U;
  const BlockMask unsettled = ~bytes_between(block, 0, 127) | fourth_digit | blank_line_end |
                              (bytes_of('\'') & after(letter)) | (bytes_of('/') & after(newline));
  // How white space is cut depends on what follows it.
  const BlockMask settled = ~white & ~unsettled & (unsettled - 1);
  if (settled == 0) return 0;
  return cuts & ~BlockMask{1} & ~BlockMask{0} >> std::countl_zero(settled);
}

#else

inline BlockMask o200k_cuts(const char* /*block*/) { return 0; }

#endif

}  // namespace weir::bpe
