#include "tokens/output_maxima.h"

#include <algorithm>
#include <array>
#include <string>

namespace weir::pricing {
namespace {

struct Maximum {
  std::int64_t tokens;
  std::string_view models;  // Each between spaces, with "-" for ".".
};

// The price list has no such figures. One that is too low lets a quota overshoot, so a name must
// match in full, and where published figures differ the highest is kept.
constexpr auto kMaxima = std::to_array<Maximum>({
    {4'096, " gpt-3-5-turbo gpt-35-turbo "},
    {16'384, " gpt-4o gpt-4o-mini gpt-5-chat gpt-5-1-chat gpt-5-2-chat gpt-5-3-chat "},
    {32'768, " gpt-4-1 gpt-4-1-mini gpt-4-1-nano o1-preview "},
    {65'536, " o1-mini "},
    {100'000, " o1 o3 o3-mini o3-pro o4-mini codex-mini "},
    {128'000,
     " gpt-5 gpt-5-mini gpt-5-nano gpt-5-codex gpt-5-1 gpt-5-1-codex gpt-5-1-codex-mini"
     " gpt-5-1-codex-max gpt-5-2 gpt-5-2-codex gpt-5-3-codex gpt-5-4 gpt-5-4-mini gpt-5-4-nano"
     " gpt-5-4-pro gpt-5-5 gpt-5-5-pro gpt-5-6 gpt-5-6-sol gpt-5-6-luna gpt-6-astra gpt-6-sol"
     " gpt-6-luna "},
    {131'072, " gpt-oss-20b gpt-oss-120b "},
    {272'000, " gpt-5-pro "},

    {32'000, " claude-opus-4 claude-opus-4-0 claude-opus-4-1 "},
    {64'000,
     " claude-sonnet-4 claude-sonnet-4-0 claude-sonnet-4-5 claude-haiku-4-5 claude-opus-4-5 "},
    {128'000,
     " claude-sonnet-4-6 claude-sonnet-5 claude-opus-4-6 claude-opus-4-7 claude-opus-4-8"
     " claude-opus-5 claude-opus-5-5 claude-fable-5 claude-fable-5-1 "},

    {8'192, " gemini-2-0-flash "},
    {65'536,
     " gemini-2-5-flash gemini-2-5-pro gemini-3-flash-preview gemini-3-pro-preview"
     " gemini-3-1-pro-preview gemini-3-5-flash gemini-3-8-flash "},

    {393'216, " deepseek-flash deepseek-v4-flash deepseek-v4-pro "},
});

// "#" stands for a digit.
constexpr std::array<std::string_view, 4> kSnapshotSuffixes{"-####-##-##", "-########", "@########",
                                                            "-latest"};
// OpenRouter's, for models that only their maker serves.
constexpr std::array<std::string_view, 3> kMakerPrefixes{"openai/", "anthropic/", "google/"};

bool fits(char shape, char actual) {
  return shape == '#' ? actual >= '0' && actual <= '9' : shape == actual;
}

std::string_view family_of(std::string_view model) {
  for (const std::string_view prefix : kMakerPrefixes) {
    if (model.starts_with(prefix)) model.remove_prefix(prefix.size());
  }
  for (const std::string_view suffix : kSnapshotSuffixes) {
    if (model.size() > suffix.size() &&
        std::equal(suffix.rbegin(), suffix.rend(), model.rbegin(), fits)) {
      model.remove_suffix(suffix.size());
    }
  }
  return model;
}

}  // namespace

std::int64_t max_output_tokens(std::string_view model) {
  std::string word = " " + std::string{family_of(model)} + " ";
  std::ranges::replace(word, '.', '-');
  for (const Maximum& maximum : kMaxima) {
    if (maximum.models.find(word) != std::string_view::npos) return maximum.tokens;
  }
  return 0;
}

}  // namespace weir::pricing
