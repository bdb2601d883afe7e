#include "protocols/usage_report.h"

#include <algorithm>
#include <span>

namespace weir {
namespace {

using enum UsageCounts::Count;

// No call comes near these, so a larger count is a fault and not a bill.
constexpr std::int64_t kTokensMax = 100'000'000;
constexpr std::int64_t kSearchesMax = 10'000;
// Stands for a count that makes no sense. It is above all others, so taking the largest keeps it.
constexpr std::int64_t kAbsurd = kTokensMax + 1;

struct Name {
  std::string_view text;
  UsageCounts::Count count;
};

struct Group {
  std::string_view text;
  std::span<const Name> names;
};

constexpr auto kTotals = std::to_array<Name>({
    {"prompt_tokens", kInput},
    {"completion_tokens", kOutput},
    {"total_tokens", kTotal},
    {"input_tokens", kInput},
    {"output_tokens", kOutput},
    {"cache_read_input_tokens", kCached},
    {"cache_creation_input_tokens", kWritten},
    {"prompt_cache_hit_tokens", kCached},  // DeepSeek's.
});
constexpr auto kInputDetails = std::to_array<Name>(
    {{"cached_tokens", kCached}, {"cache_write_tokens", kWritten}, {"audio_tokens", kAudioInput}});
constexpr auto kOutputDetails = std::to_array<Name>({{"reasoning_tokens", kReasoning},
                                                     {"thinking_tokens", kReasoning},
                                                     {"audio_tokens", kAudioOutput}});
constexpr auto kWrites = std::to_array<Name>({{"ephemeral_5m_input_tokens", kWrittenForMinutes},
                                              {"ephemeral_1h_input_tokens", kWrittenForHour}});
constexpr auto kToolUses = std::to_array<Name>({{"web_search_requests", kSearches}});

constexpr auto kGroups = std::to_array<Group>({
    {"prompt_tokens_details", kInputDetails},
    {"completion_tokens_details", kOutputDetails},
    {"input_tokens_details", kInputDetails},
    {"output_tokens_details", kOutputDetails},
    {"cache_creation", kWrites},
    {"server_tool_use", kToolUses},
});

template <typename Row>
const Row* find_row(std::span<const Row> rows, FieldName name) {
  const auto found = std::ranges::find_if(rows, [&](const Row& row) { return name == row.text; });
  return found == rows.end() ? nullptr : &*found;
}

void keep_parts_within_totals(TokenUsage& usage) {
  usage.cached = std::min(usage.cached, usage.input);
  usage.cache_write = std::min(usage.cache_write, usage.input - usage.cached);
  usage.cache_write_hour = std::min(usage.cache_write_hour, usage.cache_write);
  usage.audio_input = std::min(usage.audio_input, usage.input - usage.cached - usage.cache_write);
  usage.reasoning = std::min(usage.reasoning, usage.output);
  usage.audio_output = std::min(usage.audio_output, usage.output - usage.reasoning);
}

UsageReport::Iteration read_iteration(ondemand::value& item) {
  UsageReport::Iteration iteration;
  for_each_field(item, [&](FieldName name, ondemand::value& value) {
    if (name == "type") {
      iteration.type = label_of(value);
    } else if (name == "model") {
      iteration.model = label_of(value);
    } else {
      iteration.counts.read(name, value);
    }
  });
  return iteration;
}

}  // namespace

void UsageCounts::read(FieldName name, ondemand::value& value) {
  if (const auto* total = find_row<Name>(kTotals, name)) {
    read_count_into(total->count, value);
  } else if (const auto* group = find_row<Group>(kGroups, name)) {
    for_each_field(value, [&](FieldName inner, ondemand::value& number) {
      if (const auto* part = find_row(group->names, inner)) read_count_into(part->count, number);
    });
  }
}

// Some servers give a count under two names, and fill in only one.
void UsageCounts::read_count_into(Count count, ondemand::value& value) {
  if (has_type(value, ondemand::json_type::null)) return;
  const auto number = read_count(value, count == kSearches ? kSearchesMax : kTokensMax);
  counts_[count] = std::max((*this)[count], number.value_or(kAbsurd));
}

void UsageCounts::overwrite_with(const UsageCounts& later) {
  for (std::size_t count = 0; count < counts_.size(); ++count) {
    if (later.counts_[count]) counts_[count] = later.counts_[count];
  }
}

std::optional<TokenUsage> UsageCounts::usage(Protocol protocol) const {
  if (std::ranges::count(counts_, std::optional{kAbsurd}) > 0) return std::nullopt;
  const UsageCounts& given = *this;
  if (protocol == Protocol::embeddings) {
    return TokenUsage{.input = given[kInput] > 0 ? given[kInput] : given[kTotal]};
  }
  // Any two of the three tell the third.
  if (std::ranges::count(std::array{has(kInput), has(kOutput), has(kTotal)}, true) < 2) {
    return std::nullopt;
  }
  TokenUsage usage{
      .input =
          has(kInput) ? given[kInput] : std::max<std::int64_t>(given[kTotal] - given[kOutput], 0),
      .cached = given[kCached],
      .cache_write = std::max(given[kWritten], given[kWrittenForMinutes] + given[kWrittenForHour]),
      .audio_input = given[kAudioInput],
      .audio_output = given[kAudioOutput],
      .cache_write_hour = given[kWrittenForHour],
      .searches = given[kSearches]};
  if (protocol == Protocol::messages) usage.input += usage.cached + usage.cache_write;
  // Gemini leaves thinking out of completion_tokens, but not out of the total.
  usage.output = std::max(given[kOutput], given[kTotal] - usage.input);
  usage.reasoning = std::max(given[kReasoning], has(kOutput) ? usage.output - given[kOutput] : 0);
  keep_parts_within_totals(usage);
  return usage;
}

std::optional<UsageReport> UsageReport::read(ondemand::value& value) {
  if (has_type(value, ondemand::json_type::null)) return std::nullopt;
  UsageReport report;
  for_each_field(value, [&](FieldName name, ondemand::value& field) {
    if (name == "service_tier") {
      report.service_tier = label_of(field);
    } else if (name == "speed") {
      report.speed = label_of(field);
    } else if (name == "inference_geo") {
      report.inference_geo = label_of(field);
    } else if (name == "iterations") {
      for_each_item(field, [&](auto& item) { report.iterations.push_back(read_iteration(item)); });
    } else {
      report.counts.read(name, field);
    }
  });
  return report;
}

}  // namespace weir
