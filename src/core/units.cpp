#include "core/units.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

constexpr std::array<std::string_view, 3> kPriorityNames{"low", "normal", "critical"};

constexpr std::array kUsageCounts{
    &TokenUsage::input,        &TokenUsage::cached,           &TokenUsage::cache_write,
    &TokenUsage::audio_input,  &TokenUsage::output,           &TokenUsage::reasoning,
    &TokenUsage::audio_output, &TokenUsage::cache_write_hour, &TokenUsage::searches};
static_assert(sizeof(TokenUsage) == kUsageCounts.size() * sizeof(std::int64_t));

}  // namespace

TokenUsage& TokenUsage::operator+=(const TokenUsage& other) {
  for (const auto count : kUsageCounts) this->*count += other.*count;
  return *this;
}

TokenUsage TokenUsage::operator-() const {
  TokenUsage negated;
  for (const auto count : kUsageCounts) negated.*count = -(this->*count);
  return negated;
}

std::string_view name_of(Priority priority) {
  return kPriorityNames.at(static_cast<std::size_t>(priority));
}

std::optional<Priority> parse_priority(std::string_view text) {
  const auto* found = std::ranges::find(kPriorityNames, absl::AsciiStrToLower(std::string{text}));
  if (found == kPriorityNames.end()) return std::nullopt;
  return static_cast<Priority>(found - kPriorityNames.begin());
}

std::optional<std::int64_t> parse_decimal(std::string_view text, int scale) {
  if (std::ranges::any_of(text, absl::ascii_isspace)) return std::nullopt;
  std::int64_t shift = scale;
  if (const auto mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    int exponent = 0;
    if (!absl::SimpleAtoi(std::string{text.substr(mark + 1)}, &exponent)) return std::nullopt;
    shift += exponent;
    text = text.substr(0, mark);
  }
  std::string digits{text};
  if (const auto point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    shift -= static_cast<std::int64_t>(digits.size() - point);
  }
  if (digits.empty() || !std::ranges::all_of(digits, absl::ascii_isdigit)) return std::nullopt;
  for (; !digits.empty() && digits.back() == '0'; ++shift) digits.pop_back();
  if (digits.empty()) return 0;
  if (shift < 0 || shift > 18) return std::nullopt;
  std::int64_t count = 0;
  if (!absl::SimpleAtoi(digits.append(shift, '0'), &count)) return std::nullopt;
  return count;
}

std::string format_decimal(std::int64_t count, int scale) {
  const auto places = static_cast<std::size_t>(scale);
  std::string text = std::to_string(count < 0 ? -count : count);
  if (text.size() <= places) text.insert(0, places + 1 - text.size(), '0');
  text.insert(text.size() - places, 1, '.');
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return count < 0 ? "-" + text : text;
}

}  // namespace weir
