#include "protocols/json_escapes.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace weir {
namespace {

using Lanes = signed char __attribute__((vector_size(16)));
constexpr std::ptrdiff_t kBlockBytes = 2 * sizeof(Lanes);

Lanes load(const char* at) {
  Lanes lanes;
  std::memcpy(&lanes, at, sizeof lanes);
  return lanes;
}

Lanes rare_escapes(const char* at) {
  const Lanes next = load(at + 1);
  return (load(at) == '\\') & ~((next == 'n') | (next == '"') | (next == 't') | (next == '\\'));
}

bool has_rare_escape(const char* block) {
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(
      rare_escapes(block) | rare_escapes(block + sizeof(Lanes)));
  return (halves[0] | halves[1]) != 0;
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
  for (const char* at = checked; at < end;) {
    if (!has_rare_escape(at)) {
      at += kBlockBytes;
      continue;
    }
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
