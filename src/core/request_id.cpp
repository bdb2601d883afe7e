#include "core/request_id.h"

#include <charconv>
#include <random>
#include <span>

namespace weir {
namespace {

constexpr std::string_view kPrefix = "req_";
constexpr std::size_t kTimeDigits = 14;
constexpr std::size_t kRandomDigits = 16;

bool read_hex(std::string_view digits, std::uint64_t& value) {
  const char* end = digits.data() + digits.size();
  return std::from_chars(digits.data(), end, value, 16).ptr == end;
}

// Every call has an id, and fmt takes ten times as long to pad a number.
void write_hex(std::span<char> digits, std::uint64_t value) {
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit, value >>= 4U) {
    *digit = "0123456789abcdef"[value & 15U];
  }
}

}  // namespace

std::uint64_t random_number() {
  thread_local std::mt19937_64 generator = [] {
    std::random_device device;
    std::seed_seq seed{device(), device(), device(), device()};
    return std::mt19937_64{seed};
  }();
  return generator();
}

RequestId RequestId::make(Time time) { return {time, random_number()}; }

std::optional<RequestId> RequestId::parse(std::string_view text) {
  if (!text.starts_with(kPrefix)) return std::nullopt;
  text.remove_prefix(kPrefix.size());
  std::uint64_t micros = 0;
  std::uint64_t random = 0;
  if (text.size() != kTimeDigits + kRandomDigits ||
      !read_hex(text.substr(0, kTimeDigits), micros) ||
      !read_hex(text.substr(kTimeDigits), random)) {
    return std::nullopt;
  }
  return RequestId{Time{Micros{micros}}, random};
}

std::string RequestId::text() const {
  std::string text(kPrefix.size() + kTimeDigits + kRandomDigits, '0');
  char* const digits = text.data() + kPrefix.copy(text.data(), kPrefix.size());
  write_hex({digits, kTimeDigits}, time.time_since_epoch().count());
  write_hex({digits + kTimeDigits, kRandomDigits}, random);
  return text;
}

}  // namespace weir
