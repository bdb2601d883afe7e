#include "protocols/delta_pattern.h"

#include <algorithm>

namespace weir {
namespace {

constexpr std::size_t kEventBytesMax = 2048;

// These two give the size of the value that starts `json`, or 0 if it is of another kind.
std::size_t string_size(std::string_view json) {
  if (!json.starts_with('"')) return 0;
  for (std::size_t at = 1; at < json.size(); ++at) {
    if (json[at] == '"') return at + 1;
    if (json[at] == '\\') ++at;
  }
  return 0;
}

std::size_t number_size(std::string_view json) {
  const auto is_digit = [](char byte) { return byte >= '0' && byte <= '9'; };
  return std::ranges::find_if_not(json, is_digit) - json.begin();
}

// Anthropic pads its events with spaces before the last brace.
std::string_view without_closing(std::string_view json) {
  json.remove_suffix(1);
  return json.substr(0, json.find_last_not_of(' ') + 1);
}

}  // namespace

void DeltaPattern::learn(std::string_view event, std::string_view text,
                         std::span<const std::string_view> varying) {
  if (event.size() > kEventBytesMax || !event.ends_with('}')) return;
  event_ = without_closing(event);
  const auto start_of = [&](std::string_view value) {
    return static_cast<std::size_t>(value.data() - event.data());
  };
  gaps_.assign({{start_of(text), text.size(), true}});
  for (const std::string_view value : varying) {
    const std::size_t size = std::max(string_size(value), number_size(value));
    if (size > 0) gaps_.push_back({start_of(value), size, false});
  }
  std::ranges::sort(gaps_, {}, &Gap::start);
}

std::optional<std::string_view> DeltaPattern::match(std::string_view event) const {
  if (!event.ends_with('}')) return std::nullopt;
  event = without_closing(event);
  const std::string_view known = event_;
  std::optional<std::string_view> text;
  std::size_t at = 0;
  for (const Gap& gap : gaps_) {
    if (!event.starts_with(known.substr(at, gap.start - at))) return std::nullopt;
    event.remove_prefix(gap.start - at);
    const std::size_t size = known[gap.start] == '"' ? string_size(event) : number_size(event);
    if (size == 0) return std::nullopt;
    if (gap.is_text) text = event.substr(0, size);
    event.remove_prefix(size);
    at = gap.start + gap.size;
  }
  return event == known.substr(at) ? text : std::nullopt;
}

}  // namespace weir
