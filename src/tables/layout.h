#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir::tables {

struct Column {
  // Compared by letters and digits alone, in any case. If a file has several, the earliest counts.
  std::vector<std::string_view> names;
  bool required = false;  // In the header, and in each row that reads it.
};

// One kind of file. A row's cells are asked for by their place in `columns`.
struct Layout {
  std::vector<Column> columns;
  bool has_short_rows = false;  // Whether rows may leave out their last cells.
};

// How a file's column names fit a layout.
struct Fit {
  std::size_t layout = 0;
  std::vector<std::optional<std::size_t>> places;  // For each column, which of the names it has.
  std::size_t found = 0;
  std::string problem;  // Empty if it fits.

  [[nodiscard]] bool beats(const Fit& other) const {
    return std::pair{problem.empty(), found} > std::pair{other.problem.empty(), other.found};
  }
};

Fit fit_names(const Layout& layout, std::span<const std::string> names);
Fit best_fit(std::span<const Layout> layouts, std::span<const std::string> names);

// Its letters and digits, in lower case.
std::string plain_name(std::string_view name);

}  // namespace weir::tables
