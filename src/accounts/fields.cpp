#include "accounts/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "limits/limit_json.h"

namespace weir {
namespace {

bool is_short_text(const json::value& value) {
  return value.is_string() && value.get_string().size() <= kNameBytesMax;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (failure != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<std::int64_t> whole_number(const json::value& value) {
  json::error_code failure;
  const auto number = value.to_number<std::int64_t>(failure);
  return failure ? std::nullopt : std::optional{number};
}

std::optional<Time> end_of(std::string_view duration, Time from) {
  using namespace std::chrono_literals;
  constexpr Micros kLongest = 100 * 366 * 24h;
  const std::size_t digits = std::min(duration.find_first_not_of("0123456789"), duration.size());
  const auto count = parse_integer(duration.substr(0, digits));
  const std::string_view suffix = duration.substr(digits);
  constexpr std::array<std::pair<std::string_view, Micros>, 6> kSteps{
      {{"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}, {"w", 7 * 24h}, {"mo", 30 * 24h}}};
  for (const auto& [name, step] : kSteps) {
    if (suffix != name || !count || *count > kLongest / step) continue;
    if (name != "mo") return from + *count * step;
    return Calendar{}.add(from, {Period::Kind::months, static_cast<std::int32_t>(*count)});
  }
  return std::nullopt;
}

std::string advice_on(std::string_view name, std::vector<std::string_view> known) {
  if (std::string near = suggest_name(name, known); !near.empty()) return near;
  if (known.empty()) return "; this route takes none";
  std::ranges::sort(known);
  known.erase(std::ranges::unique(known).begin(), known.end());
  return fmt::format("; the fields are {}", fmt::join(known, ", "));
}

}  // namespace

bool is_missing_field(const Error& error) {
  return error.cause == Cause::invalid_request && error.message.ends_with("is required");
}

const json::value* Fields::value(std::string_view name) {
  const json::key_value_pair* member = object_.find(name);
  known_.push_back(name);
  return member == object_.end() || member->value().is_null() ? nullptr : &member->value();
}

std::string_view Fields::text(std::string_view name) {
  const json::value* given = value(name);
  if (given == nullptr) return {};
  if (is_short_text(*given)) return given->get_string();
  fail(name, fmt::format("must be text of at most {} bytes", kNameBytesMax));
  return {};
}

std::vector<std::string_view> Fields::texts(std::string_view name) {
  const json::value* given = value(name);
  if (given == nullptr) return {};
  if (!given->is_array() || !std::ranges::all_of(given->get_array(), is_short_text)) {
    fail(name, fmt::format("must be a list of texts of at most {} bytes", kNameBytesMax));
    return {};
  }
  std::vector<std::string_view> texts;
  for (const json::value& item : given->get_array()) texts.emplace_back(item.get_string());
  return texts;
}

std::string_view Fields::choice(std::string_view name,
                                std::initializer_list<std::string_view> choices) {
  if (value(name) == nullptr) return {};
  const std::string_view chosen = text_in(object_, name);
  if (std::ranges::find(choices, chosen) != choices.end()) return chosen;
  fail(name, fmt::format("must be one of {}", fmt::join(choices, ", ")));
  return {};
}

std::optional<std::int64_t> Fields::integer(std::string_view name, std::int64_t least,
                                            std::int64_t most) {
  const json::value* given = value(name);
  if (given == nullptr) return std::nullopt;
  const auto number =
      source_ == Source::query ? parse_integer(text_in(object_, name)) : whole_number(*given);
  if (number && *number >= least && *number <= most) return number;
  fail(name, fmt::format("must be a whole number from {} to {}", least, most));
  return std::nullopt;
}

std::optional<bool> Fields::flag(std::string_view name) {
  const json::value* given = value(name);
  if (given == nullptr) return std::nullopt;
  if (given->is_bool()) return given->get_bool();
  const std::string_view word = source_ == Source::query ? text_in(object_, name) : "";
  if (word == "true" || word == "True" || word == "1") return true;
  if (word == "false" || word == "False" || word == "0") return false;
  fail(name, "must be true or false");
  return std::nullopt;
}

std::optional<Time> Fields::time(std::string_view name) {
  if (value(name) == nullptr) return std::nullopt;
  const auto time = parse_time(text_in(object_, name));
  if (!time) fail(name, "must be a date or a time, such as 2027-01-31 or 2027-01-31T09:00:00Z");
  return time;
}

std::optional<Time> Fields::time_after(std::string_view name, Time from) {
  if (value(name) == nullptr) return std::nullopt;
  const auto end = end_of(text_in(object_, name), from);
  if (!end) fail(name, "must be a whole number with s, m, h, d, w or mo, up to 100 years");
  return end;
}

void Fields::require(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const json::value* given = value(name);
    if (given == nullptr || *given == "") fail(name, "is required");
  }
}

void Fields::allow(std::initializer_list<std::string_view> names) {
  known_.insert(known_.end(), names.begin(), names.end());
}

void Fields::fail(std::string_view name, std::string_view problem) {
  fail(invalid(prefix_ + std::string{name}, problem));
}

void Fields::fail(Error error) {
  if (!problem_) problem_ = std::move(error);
}

Result<> Fields::problem() const {
  if (problem_) return *problem_;
  return {};
}

Result<> Fields::check() const {
  if (problem_ && !is_missing_field(*problem_)) return *problem_;
  for (const auto& member : object_) {
    const std::string_view name = member.key();
    if (member.value().is_null() || std::ranges::find(known_, name) != known_.end()) continue;
    return invalid(prefix_ + std::string{name},
                   "is not a known field" + advice_on(name, {known_.begin(), known_.end()}));
  }
  return problem();
}

}  // namespace weir
