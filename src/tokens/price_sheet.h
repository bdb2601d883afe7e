#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tokens/price_list.h"
#include "tokens/surcharges.h"

// Prices as they are published, before they are laid out for look-up.
namespace weir::pricing {

enum TokenClass : std::uint8_t {
  kInput,
  kCached,
  kCacheWrite,
  kCacheWriteHour,
  kAudioInput,
  kOutput,
  kReasoning,
  kAudioOutput,
  kSearch,
};

// The scales at which dollars for a million, or for a thousand, read as Attodollars for one.
inline constexpr int kPerMillionScale = kAttodollarScale - 6;
inline constexpr int kPerThousandScale = kAttodollarScale - 3;

struct ClassNames {
  TokenClass id;
  TokenClass total;  // The class that this one is a part of, or itself.
  Attodollars Price::* member;
  std::string_view in_ledger;
  std::string_view in_list;      // genai-prices' name.
  std::string_view in_config;    // LiteLLM's name.
  int scale = kPerMillionScale;  // In the ledger and the list.
};

inline constexpr std::array<ClassNames, 9> kClasses{{
    {kInput, kInput, &Price::input, "input", "input_mtok", "input_cost_per_token"},
    {kCached, kInput, &Price::cached, "cached", "cache_read_mtok", "cache_read_input_token_cost"},
    {kCacheWrite, kInput, &Price::cache_write, "cache_write", "cache_write_mtok",
     "cache_creation_input_token_cost"},
    {kCacheWriteHour, kCacheWrite, &Price::cache_write_hour, "cache_write_hour",
     "cache_write_1h_mtok", "cache_creation_input_token_cost_above_1hr"},
    {kAudioInput, kInput, &Price::audio_input, "audio_input", "input_audio_mtok",
     "input_cost_per_audio_token"},
    {kOutput, kOutput, &Price::output, "output", "output_mtok", "output_cost_per_token"},
    {kReasoning, kOutput, &Price::reasoning, "reasoning", "output_reasoning_mtok",
     "output_cost_per_reasoning_token"},
    {kAudioOutput, kOutput, &Price::audio_output, "audio_output", "output_audio_mtok",
     "output_cost_per_audio_token"},
    {kSearch, kSearch, &Price::search, "search", "web_searches_kcount",
     "search_context_cost_per_query", kPerThousandScale},
}};

// One class's prices, each for calls with more input tokens than its key. Empty: it has none.
using Steps = std::map<std::int64_t, Attodollars>;
inline constexpr std::int64_t kBase = -1;

using Rates = std::array<Steps, kClasses.size()>;

// The prices in force at one moment. What a service tier leaves out is as standard.
struct Sheet {
  Rates standard;
  std::map<std::string, Rates, std::less<>> tiers;
};

// OpenAI has two names for one tier.
inline constexpr std::array<std::string_view, 2> kPriorityNames{"priority", "fast"};

// Sheets by date and time of day. Both lists ascend and start at zero.
struct Schedule {
  std::vector<Time> dates{kEpoch};
  std::vector<Micros> times_of_day{Micros{0}};  // UTC.
  std::vector<Sheet> sheets;                    // For each date, one for each time of day.
  Surcharges surcharges;
};

// Null if a sheet has no base price for input or for output.
std::shared_ptr<const Tariff> make_tariff(Schedule schedule);
// `tariff` must come from make_tariff.
const Schedule& schedule_of(const Tariff& tariff);

}  // namespace weir::pricing
