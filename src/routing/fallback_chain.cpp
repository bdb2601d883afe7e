#include "routing/fallback_chain.h"

#include <algorithm>

#include "limits/limit.h"

namespace weir {
namespace {

// The model's own list, else that of the longest pattern that matches it.
const std::vector<std::string>* list_for(const Fallbacks& fallbacks, std::string_view model) {
  const Fallbacks::value_type* best = nullptr;
  for (const auto& entry : fallbacks) {
    if (entry.first == model) return &entry.second;
    if (matches_pattern(entry.first, model) &&
        (best == nullptr || entry.first.size() > best->first.size())) {
      best = &entry;
    }
  }
  return best == nullptr ? nullptr : &best->second;
}

}  // namespace

std::optional<std::string_view> FallbackChain::peek(Trouble trouble, Filter is_usable) const {
  if (trouble == Trouble::none || moves() >= config_.max_fallbacks) return std::nullopt;
  const Fallbacks* fallbacks = &config_.fallbacks;
  if (trouble == Trouble::context_window) fallbacks = &config_.context_window_fallbacks;
  if (trouble == Trouble::content_policy) fallbacks = &config_.content_policy_fallbacks;
  std::optional<std::string_view> next = next_of(*fallbacks, first_, is_usable);
  for (const std::string_view model : taken_) {
    if (!next) next = next_of(*fallbacks, model, is_usable);
  }
  return next;
}

std::optional<std::string_view> FallbackChain::next_of(const Fallbacks& fallbacks,
                                                       std::string_view model,
                                                       Filter is_usable) const {
  const std::vector<std::string>* list = list_for(fallbacks, model);
  if (list == nullptr) return std::nullopt;
  for (const std::string& next : *list) {
    if (next != first_ && std::ranges::count(taken_, next) == 0 && is_usable(next)) return next;
  }
  return std::nullopt;
}

}  // namespace weir
