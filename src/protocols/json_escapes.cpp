#include "protocols/json_escapes.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "http/message.h"

namespace weir {
namespace {

constexpr std::ptrdiff_t kBlockBytes = 64;
static_assert(kBlockBytes <= http::kBodyPadding);

using Bytes16 = signed char __attribute__((vector_size(16)));
using Bytes32 = signed char __attribute__((vector_size(32)));

// The first block with an escape that is not one of the four commonest, or `end`.
template <typename Lanes>
[[gnu::always_inline]] inline const char* scan_blocks(const char* at, const char* end) {
  for (; at < end; at += kBlockBytes) {
    Lanes rare{};
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kBlockBytes; i += sizeof(Lanes)) {
      Lanes here;
      Lanes next;
      std::memcpy(&here, at + i, sizeof here);
      std::memcpy(&next, at + i + 1, sizeof next);
      rare |= (here == '\\') & ~((next == 'n') | (next == '"') | (next == 't') | (next == '\\'));
    }
    std::array<Bytes16, sizeof(Lanes) / sizeof(Bytes16)> parts;  // NOLINT(*-member-init)
    std::memcpy(parts.data(), &rare, sizeof rare);
    const auto words = std::bit_cast<std::array<std::uint64_t, 2>>(parts.front() | parts.back());
    if ((words[0] | words[1]) != 0) return at;
  }
  return end;
}

#ifdef __x86_64__
[[gnu::target("avx2")]] const char* scan_wide_blocks(const char* at, const char* end) {
  return scan_blocks<Bytes32>(at, end);
}
#endif

const char* find_rare_escape(const char* at, const char* end) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return scan_wide_blocks(at, end);
#endif
  return scan_blocks<Bytes16>(at, end);
}

enum class Unit : std::uint8_t { invalid, whole, high_half, low_half };

// The kind of UTF-16 unit that a \uXXXX at this place stands for.
Unit unit_at(const char* at) {
  if (at[0] != '\\' || at[1] != 'u' || !std::all_of(at + 2, at + 6, absl::ascii_isxdigit)) {
    return Unit::invalid;
  }
  if (absl::ascii_tolower(at[2]) != 'd' || at[3] < '8') return Unit::whole;
  return absl::ascii_tolower(at[3]) < 'c' ? Unit::high_half : Unit::low_half;
}

// 0 if it is invalid.
int escape_size(const char* at) {
  if (at[1] != 'u')
    return std::string_view{R"(rn"\/tbf)"}.find(at[1]) != std::string_view::npos ? 2 : 0;
  const Unit unit = unit_at(at);
  if (unit == Unit::high_half) return unit_at(at + 6) == Unit::low_half ? 12 : 0;
  return unit == Unit::whole ? 6 : 0;
}

}  // namespace

bool escapes_are_valid(std::string_view json) {
  const char* const end = json.data() + json.size();
  const char* checked = json.data();  // Never inside an escape.
  for (const char* at = checked; (at = find_rare_escape(at, end)) < end;) {
    const char* const block_end = std::min(at + kBlockBytes, end);
    // Only the start of a run of backslashes shows which of them are escaped themselves.
    while (at > checked && at[-1] == '\\') --at;
    while (at < block_end) {
      const int size = *at == '\\' ? escape_size(at) : 1;
      if (size == 0) return false;
      at += size;
    }
    checked = at;
  }
  return true;
}

}  // namespace weir
