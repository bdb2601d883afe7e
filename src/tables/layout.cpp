#include "tables/layout.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

namespace weir::tables {

std::string plain_name(std::string_view name) {
  std::string plain;
  for (const char letter : name) {
    if (absl::ascii_isalnum(letter)) plain += absl::ascii_tolower(letter);
  }
  return plain;
}

Fit fit_names(const Layout& layout, std::span<const std::string> names) {
  std::vector<std::string> plain(names.size());
  std::ranges::transform(names, plain.begin(), plain_name);
  Fit fit;
  for (const Column& column : layout.columns) {
    std::optional<std::size_t>& place = fit.places.emplace_back();
    for (const std::string_view name : column.names) {
      const auto found = std::ranges::find(plain, plain_name(name));
      if (found == plain.end()) continue;
      place = found - plain.begin();
      ++fit.found;
      if (std::ranges::count(plain, *found) > 1) fit.problem = fmt::format("has {} twice", name);
      break;
    }
    if (!place && column.required && fit.problem.empty()) {
      fit.problem = fmt::format("has no {}", column.names.front());
    }
  }
  return fit;
}

Fit best_fit(std::span<const Layout> layouts, std::span<const std::string> names) {
  Fit best;
  for (std::size_t layout = 0; layout < layouts.size(); ++layout) {
    Fit fit = fit_names(layouts[layout], names);
    fit.layout = layout;
    if (layout == 0 || fit.beats(best)) best = std::move(fit);
  }
  return best;
}

}  // namespace weir::tables
